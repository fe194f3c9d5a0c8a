#pragma once

#include "ui/charts/tensor_error_chart.h"
#include "ui/editing/edit_dialog.h"
#include "ui/quantize/conversion_form.h"
#include "ui/quantize/plan_table.h"
#include "ui/quantize/recipe_form.h"

namespace ws {

/// A recipe beside the plan that it gives. A model that is no GGUF is converted on the way.
class QuantizeDialog : public EditDialog {
    Q_OBJECT

public:
    /// `others` are open models whose types can be followed.
    QuantizeDialog(const ModelPtr& model, std::vector<ModelPtr> others, const LoadedRecipe& recipe, QWidget* parent);

    LoadedRecipe recipe() const { return {m_form->recipe(), m_form->importance()}; }

    /// "llama-F16" becomes "llama-Q4_K_M".
    QString nameAfter(const QString& name) const override;

private:
    /// A folder as a GGUF. Its tokenizer takes a while to read, so it lasts until the options change.
    struct ConvertedFolder {
        ConverterOptions options;
        Result<Edit> edit;
        bool hasTower = false;
    };

    struct Planned {
        std::shared_ptr<const QuantPlan> plan;
        std::shared_ptr<const ConvertedFolder> converted;
    };

    std::function<Planned()> quantizing() const;
    std::function<Planned()> converting() const;
    QLayout* makePlanSide();
    void plan();
    void showErrors();

    std::shared_ptr<const QuantPlan> m_plan = std::make_shared<QuantPlan>();
    PlanErrors m_errors{model()};
    std::shared_ptr<const ConvertedFolder> m_converted;
    ConversionForm* m_conversion; ///< null for a GGUF
    RecipeForm* m_form;
    PlanTable* m_table = new PlanTable(m_errors);
    TensorErrorChart* m_chart = new TensorErrorChart;
};

} // namespace ws
