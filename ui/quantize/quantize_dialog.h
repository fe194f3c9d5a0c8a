#pragma once

#include "ui/charts/tensor_error_chart.h"
#include "ui/editing/edit_dialog.h"
#include "ui/quantize/plan_table.h"
#include "ui/quantize/recipe_form.h"

namespace ws {

/// A recipe beside the plan that it gives.
class QuantizeDialog : public EditDialog {
    Q_OBJECT

public:
    /// `others` are open models whose types can be followed.
    QuantizeDialog(const ModelPtr& model, std::vector<ModelPtr> others, const LoadedRecipe& recipe, QWidget* parent);

    LoadedRecipe recipe() const { return {m_form->recipe(), m_form->importance()}; }

    /// "llama-F16" becomes "llama-Q4_K_M".
    QString nameAfter(const QString& name) const override;

private:
    QLayout* makePlanSide();
    void plan();
    void showErrors();

    std::shared_ptr<const QuantPlan> m_plan = std::make_shared<QuantPlan>();
    PlanErrors m_errors{model()};
    RecipeForm* m_form;
    PlanTable* m_table = new PlanTable(m_errors);
    TensorErrorChart* m_chart = new TensorErrorChart;
};

} // namespace ws
