#pragma once

#include "ui/charts/layer_grid_view.h"
#include "ui/charts/scale.h"

namespace ws {

/// The layer grid with each cell in the colour of the largest amount among its tensors.
class AmountGridView : public LayerGridView {
    Q_OBJECT

public:
    /// `measure` names the amounts in the legend, and `absence` the cells that have none.
    AmountGridView(const QString& name, QString measure, QString absence, Scale::Unit unit);

    /// One for each of Model::tensors, or NaN. Call setGrid() or refresh() afterwards.
    void setAmounts(std::vector<double> amounts) { m_amounts = std::move(amounts); }

protected:
    void survey() override;
    Look lookOf(const LayerGrid::Cell& cell) const override;
    QString describe(size_t position) const override;
    qreal paintLegend(QPainter& painter, const QRectF& area) const override;

private:
    double amountOf(const std::vector<size_t>& tensors) const;
    QString textOf(double amount) const;

    QString m_measure;
    QString m_absence;
    std::vector<double> m_amounts;
    Scale m_scale;
    bool m_hasAmounts = false;
    bool m_hasGaps = false;
};

} // namespace ws
