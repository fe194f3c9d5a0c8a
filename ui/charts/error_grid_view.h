#pragma once

#include "ui/charts/layer_grid_view.h"
#include "ui/charts/scale.h"

#include <QPointer>

#include <set>

namespace ws {

/// The layer grid with each cell in the colour of its worst tensor's error.
class ErrorGridView : public LayerGridView {
    Q_OBJECT

public:
    ErrorGridView() : LayerGridView(tr("Error by layer and role")) {}

    /// Its model is the one whose grid is shown. Call refresh() when it has more results.
    void setComparison(const Comparison* comparison) { m_comparison = comparison; }

    /// The pair with the worst result among some tensors of the model, or null.
    const TensorPair* worstOf(const std::vector<size_t>& tensors) const;

protected:
    void survey() override;
    Look lookOf(const LayerGrid::Cell& cell) const override;
    QString describe(size_t position) const override;
    qreal paintLegend(QPainter& painter, const QRectF& area) const override;

private:
    /// The cells that are not on the scale come first.
    enum class State : uint8_t { Waiting, Identical, Rounded, Unmatched, OffScale, Measured };

    const PairResult* resultOf(const TensorPair* pair) const;
    static State stateOf(const PairResult* result);
    static Look lookOf(State state);

    QPointer<const Comparison> m_comparison;
    Scale m_scale;
    std::set<State> m_states;
};

} // namespace ws
