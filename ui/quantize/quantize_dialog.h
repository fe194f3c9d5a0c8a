#pragma once

#include "ui/charts/tensor_error_chart.h"
#include "ui/editing/edit_dialog.h"
#include "ui/quantize/conversion_form.h"
#include "ui/quantize/plan_table.h"
#include "ui/quantize/probing_panel.h"
#include "ui/quantize/quantize_planning.h"
#include "ui/quantize/recipe_form.h"

#include <QStackedWidget>
#include <QTabBar>

namespace ws {

/// A recipe or a size, beside the plan that it gives. A model that is no GGUF is converted on the way, or
/// packed in its own format.
class QuantizeDialog : public EditDialog {
    Q_OBJECT

public:
    /// `others` are open models whose types can be followed. With `asksPurpose`, the result need not be a GGUF.
    QuantizeDialog(const ModelPtr& model, std::vector<ModelPtr> others, const LoadedRecipe& recipe, bool asksPurpose,
                   QWidget* parent);

    LoadedRecipe recipe() const { return {m_form->recipe(), m_form->importance(), m_form->goal()}; }

    /// "llama-F16" becomes "llama-Q4_K_M" or "llama-90MB".
    QString nameAfter(const QString& name) const override;

    void done(int result) override;

private:
    /// The form's, or for a size the one with the types that were chosen.
    const QuantRecipe& plannedRecipe() const { return m_planned.fit ? m_planned.fit->recipe : m_form->recipe(); }

    QLayout* makeRecipeSide();
    QLayout* makePlanSide();
    QWidget* makeTensorView();
    void plan();
    void planNextSize();
    void startPlan();
    void showPlan();
    void showView();
    void showErrors();

    QuantizePlanned m_planned;
    bool m_isSceneCurrent = false;
    bool m_isPlanUnderWay = false;
    bool m_hasSizeMoved = false; ///< since that plan started
    PlanErrors m_errors{model()};
    PurposeForm* m_purpose;       ///< null unless it asks
    ConversionForm* m_conversion; ///< null for a GGUF
    RecipeForm* m_form;
    QTabBar* m_tabs = new QTabBar;
    QStackedWidget* m_views = new QStackedWidget;
    PlanTable* m_table = new PlanTable(m_errors);
    TensorErrorChart* m_chart = new TensorErrorChart;
    ProbingPanel* m_probing = new ProbingPanel;
    FitView* m_fitView = new FitView;
};

} // namespace ws
