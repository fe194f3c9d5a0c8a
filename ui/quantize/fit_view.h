#pragma once

#include "core/fit/memory_need.h"
#include "ui/charts/divergence_chart.h"
#include "ui/charts/type_grid_view.h"
#include "ui/widgets/controls.h"

#include <QComboBox>
#include <QSlider>

namespace ws {

/// What does not change with the size.
struct FitScene {
    Fitter fitter;
    std::vector<FitPoint> curve; ///< up to about Q8_0, beyond which there is nothing to gain
    std::vector<DivergenceChart::Dot> presets;
    MemoryNeed memory;
    Depth depth = Depth::Quick;

    /// This belongs in the background.
    static std::shared_ptr<const FitScene> of(const FitSubject& subject, const QuantRecipe& recipe,
                                              const std::vector<Type>& candidates, const ProbesPtr& probes);
};

/// A slider under the curve of predicted divergence, with the memory that the size takes and the types that it gives.
class FitView : public QWidget {
    Q_OBJECT

public:
    FitView();

    /// `types` has the fit's model and its inventory, or is null if nothing fits.
    void present(const std::shared_ptr<const FitScene>& scene, const Fit& fit, const SnapshotPtr& types);

    /// While a rule has a fault. The last curve stays, without figures.
    void showNoPlan();

Q_SIGNALS:
    void sizePicked(uint64_t bytes);
    void moreProbesWanted();

    /// A position in Model::tensors.
    void tensorPicked(size_t position);

private:
    QWidget* makeSide();
    void alignSlider();
    void showMemory();

    std::shared_ptr<const FitScene> m_scene;
    uint64_t m_bytes = 0;
    DivergenceChart* m_chart = new DivergenceChart(tr("Predicted divergence"));
    QSlider* m_slider = new QSlider(Qt::Horizontal);
    QHBoxLayout* m_sliderRow = new QHBoxLayout;
    QLabel* m_size;
    QLabel* m_prediction;
    QComboBox* m_context = new QComboBox;
    QLabel* m_memory;
    QPushButton* m_more = linkButton({});
    TypeGridView* m_grid = new TypeGridView(TypeGridView::Marks::None);
};

} // namespace ws
