#include "ui/charts/amount_grid_view.h"

#include "core/analysis/figures.h"
#include "ui/charts/heat_legend.h"
#include "ui/style/theme.h"

#include <QPainter>

namespace ws {

AmountGridView::AmountGridView(const QString& name, QString measure, QString absence, Scale::Unit unit)
    : LayerGridView(name), m_measure(std::move(measure)), m_absence(std::move(absence)), m_scale{.unit = unit} {}

double AmountGridView::amountOf(const std::vector<size_t>& tensors) const {
    double largest = noFigure;
    for (const size_t position : tensors)
        largest = std::fmax(largest, position < m_amounts.size() ? m_amounts[position] : noFigure);
    return largest;
}

QString AmountGridView::textOf(double amount) const {
    return m_scale.unit == Scale::Unit::Share ? formatShare(amount) : QString::number(amount, 'g', 2);
}

void AmountGridView::survey() {
    double low = std::numeric_limits<double>::max();
    double high = 0;
    m_hasGaps = false;
    for (const auto& [place, cell] : grid().cells) {
        const double amount = amountOf(cell.tensors);
        m_hasGaps = m_hasGaps || std::isnan(amount) || amount == 0;
        if (amount > 0 && std::isfinite(amount)) {
            low = std::min(low, amount);
            high = std::max(high, amount);
        }
    }
    m_hasAmounts = high > 0;
    m_scale = heatScale(low, high, m_scale.unit);
}

LayerGridView::Look AmountGridView::lookOf(const LayerGrid::Cell& cell) const {
    const double amount = amountOf(cell.tensors);
    return amount > 0 ? Look{heatColourOf(m_scale, amount), textOf(amount)} : Look{ink(Ink::Line)};
}

QString AmountGridView::describe(size_t position) const {
    const double amount = amountOf({position});
    return msg("%1   %2", model().tensors[position]->name, amount > 0 ? m_measure + ' ' + textOf(amount) : m_absence);
}

qreal AmountGridView::paintLegend(QPainter& painter, const QRectF& area) const {
    painter.setFont(scaledFont(0.85));
    QRectF rest = area;
    if (m_hasAmounts) {
        const qreal width = std::min(area.width() * 0.4, 240.0);
        painter.setPen(ink(Ink::Muted));
        painter.drawText(QRectF(0, area.top() - 6, area.left() - 10, area.height()), Qt::AlignRight | Qt::AlignVCenter,
                         m_measure);
        paintHeatLegend(painter, {area.left(), area.top() - 2, width, area.height()}, m_scale);
        rest.setLeft(rest.left() + width + 20);
    }
    if (m_hasGaps)
        rest.setLeft(rest.left() + paintLegendEntry(painter, rest, ink(Ink::Line), m_absence));
    return rest.left() - area.left();
}

} // namespace ws
