#include "ui/charts/heat_legend.h"

#include "ui/style/heat_colours.h"
#include "ui/style/theme.h"

#include <QPainter>

#include <cmath>

namespace ws {

Scale heatScale(double low, double high, Scale::Unit unit) {
    constexpr double leastRatio = 3;
    const double widening = std::sqrt(std::max(leastRatio * low / high, 1.0));
    return {low / widening, high * widening, true, unit};
}

QRgb heatColourOf(const Scale& scale, double magnitude) {
    return std::isfinite(magnitude) ? heatColour(scale.positionOf(magnitude)) : offScaleColour;
}

void paintHeatLegend(QPainter& painter, const QRectF& area, const Scale& scale) {
    const QRectF bar(area.topLeft(), QSizeF(area.width(), 8));
    QLinearGradient colours(bar.topLeft(), bar.topRight());
    for (int stop = 0; stop <= 10; ++stop)
        colours.setColorAt(stop / 10.0, heatColour(stop / 10.0));
    painter.fillRect(bar, colours);
    painter.setPen(ink(Ink::Muted));
    for (const Tick& tick : scale.ticks(qFloor(area.width() / painter.fontMetrics().horizontalAdvance("0.0001000")))) {
        const qreal x = bar.left() + tick.position * bar.width();
        painter.fillRect(QRectF(x - 0.5, bar.bottom(), 1, 3), ink(Ink::Muted));
        painter.drawText(QRectF(x, bar.bottom() + 2, 0, 0), Qt::AlignHCenter | Qt::AlignTop | Qt::TextDontClip,
                         tick.label);
    }
}

qreal paintLegendEntry(QPainter& painter, const QRectF& area, const QColor& colour, const QString& text) {
    painter.fillRect(QRectF(area.left(), area.center().y() - 5, 10, 10), colour);
    painter.setPen(ink(Ink::Muted));
    painter.drawText(area.adjusted(14, 0, 0, 0), Qt::AlignVCenter, text);
    return painter.fontMetrics().horizontalAdvance(text) + 26;
}

} // namespace ws
