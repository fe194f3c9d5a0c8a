#include "ui/charts/tensor_error_chart.h"

#include "core/analysis/figures.h"
#include "core/analysis/inventory.h"
#include "ui/style/theme.h"
#include "ui/style/type_colours.h"

#include <QMouseEvent>

#include <set>

namespace ws {

TensorErrorChart::TensorErrorChart() : PlotView(tr("Error by tensor")) {
    // The legend goes above the plot.
    chart()->setMargins({8, fontMetrics().height() + 16, 12, 0});
}

void TensorErrorChart::setDots(std::vector<Dot> dots, size_t tensors, const QString& emptyText) {
    std::erase_if(dots, [](const Dot& dot) { return !std::isfinite(dot.relativeRmse) || dot.relativeRmse <= 0; });
    m_dots = std::move(dots);
    if (m_dots.empty()) {
        showOnly(emptyText);
        return;
    }
    const auto [least, most] = std::ranges::minmax_element(m_dots, {}, &Dot::relativeRmse);
    const double margin = static_cast<double>(tensors) / 80 + 0.5;
    setAxes({tr("Tensors in file order (errors from a sample)"),
             {1 - margin, static_cast<double>(tensors) + margin, false, Scale::Unit::Count}},
            {tr("Rel. RMSE"),
             {std::max(least->relativeRmse, most->relativeRmse / 1e4) / 1.6, most->relativeRmse * 1.6, true,
              Scale::Unit::Share}});
    viewport()->update();
}

void TensorErrorChart::setMarked(size_t position) {
    m_marked = position;
    viewport()->update();
}

QPointF TensorErrorChart::centreOf(const Dot& dot) const {
    return pointOf(
        {across().positionOf(static_cast<double>(dot.position + 1)), std::max(up().positionOf(dot.relativeRmse), 0.0)});
}

void TensorErrorChart::drawForeground(QPainter* painter, const QRectF& rect) {
    PlotView::drawForeground(painter, rect);
    if (!hasAxes())
        return;
    const qreal radius = m_dots.size() > 400 ? 2 : 3;
    std::set<Type, TypeOrder> types;
    for (const Dot& dot : m_dots) {
        types.insert(dot.type);
        painter->setBrush(typeColour(dot.type));
        painter->setPen(QPen(outlineOf(typeColour(dot.type)), 0.8));
        painter->drawEllipse(centreOf(dot), radius, radius);
    }
    painter->setBrush(Qt::NoBrush);
    painter->setPen(QPen(ink(Ink::Text), 1.5));
    if (const auto marked = std::ranges::find(m_dots, m_marked, &Dot::position); marked != m_dots.end())
        painter->drawEllipse(centreOf(*marked), radius + 3, radius + 3);
    QRectF legend(chart()->plotArea().left(), 3, chart()->plotArea().width(), fontMetrics().height() + 8);
    for (const Type type : types)
        legend.adjust(paintTypeBadge(*painter, legend, type) + 6, 0, 0, 0);
}

const TensorErrorChart::Dot* TensorErrorChart::dotNear(QPointF point) const {
    const auto distance = [&](const Dot& dot) { return QLineF(centreOf(dot), point).length(); };
    const auto nearest = std::ranges::min_element(m_dots, {}, distance);
    return nearest != m_dots.end() && distance(*nearest) < 14 ? &*nearest : nullptr;
}

QString TensorErrorChart::hoverText(QPointF point) const {
    const Dot* dot = dotNear(point);
    return dot ? msg("%1\n%2, relative RMSE %3", dot->name, dot->type->name, formatShare(dot->relativeRmse))
               : QString();
}

void TensorErrorChart::mouseReleaseEvent(QMouseEvent* event) {
    if (const Dot* dot = dotNear(event->position()); dot && event->button() == Qt::LeftButton)
        Q_EMIT picked(dot->position);
}

} // namespace ws
