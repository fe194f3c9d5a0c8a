#include "ui/charts/divergence_chart.h"

#include "core/quality/quality_text.h"
#include "ui/charts/label_placer.h"
#include "ui/style/theme.h"

namespace ws {

DivergenceChart::DivergenceChart(const QString& title) : PlotView(tr("Divergence against size")), m_title(title) {
    connect(chart(), &QChart::plotAreaChanged, this, &DivergenceChart::plotAreaChanged);
}

void DivergenceChart::setPoints(std::vector<Dot> dots, std::vector<FitPoint> curve) {
    m_dots = std::move(dots);
    m_curve = std::move(curve);
    std::vector<FitPoint> all = m_curve;
    if (!m_curve.empty()) {
        // The axis stays as it is under the slider.
        std::erase_if(m_dots, [&](const Dot& dot) {
            return dot.bytes < m_curve.front().bytes * 99 / 100 || dot.bytes > m_curve.back().bytes * 101 / 100;
        });
    }
    for (const Dot& dot :
         m_dots | std::views::filter([&](const Dot& each) { return m_curve.empty() || !each.isMarked; }))
        all.push_back({dot.bytes, dot.divergence});
    if (all.empty()) {
        showOnly(tr("There is nothing to show yet."));
        return;
    }
    const auto [smallest, largest] = std::ranges::minmax(all | std::views::transform(&FitPoint::bytes));
    const auto [least, most] = std::ranges::minmax(all | std::views::transform(&FitPoint::divergence));
    const auto [unit, name] = largest >= 2e9   ? std::pair(1e9, "GB")
                              : largest >= 2e6 ? std::pair(1e6, "MB")
                                               : std::pair(1e3, "kB");
    m_unit = unit;
    const double margin = std::max(static_cast<double>(largest - smallest) * (m_curve.empty() ? 0.08 : 0.015),
                                   static_cast<double>(largest) * (all.size() == 1 ? 0.1 : 0.002));
    constexpr double faintest = 1e-4;
    setAxes({tr("Size in %1").arg(name),
             {(static_cast<double>(smallest) - margin) / unit, (static_cast<double>(largest) + margin) / unit}},
            {m_title, {std::max(least, faintest) / 1.7, std::max(most, faintest) * 1.7, true}});
    viewport()->update();
}

double DivergenceChart::positionOf(uint64_t bytes) const {
    return across().positionOf(static_cast<double>(bytes) / m_unit);
}

uint64_t DivergenceChart::bytesAt(double position) const {
    return static_cast<uint64_t>(std::max(across().valueAt(position), 0.0) * m_unit);
}

QPointF DivergenceChart::centreOf(uint64_t bytes, double divergence) const {
    return pointOf({positionOf(bytes), std::min(up().positionOf(std::max(divergence, up().low)), 1.0)});
}

void DivergenceChart::drawForeground(QPainter* painter, const QRectF& rect) {
    PlotView::drawForeground(painter, rect);
    if (!hasAxes())
        return;
    QPolygonF line;
    for (const FitPoint& point : m_curve)
        line << centreOf(point.bytes, point.divergence);
    painter->setPen(QPen(ink(Ink::Accent), 2));
    painter->drawPolyline(line);
    for (const bool isMarked : {false, true}) {
        painter->setBrush(ink(isMarked ? Ink::Accent : Ink::Muted));
        painter->setPen(QPen(ink(Ink::Surface), 1));
        for (const Dot& dot : m_dots | std::views::filter([=](const Dot& each) { return each.isMarked == isMarked; }))
            painter->drawEllipse(centreOf(dot.bytes, dot.divergence), isMarked ? 6 : 3.5, isMarked ? 6 : 3.5);
    }
    paintNames(*painter);
}

// A name that finds no free place is left to the hover text.
void DivergenceChart::paintNames(QPainter& painter) const {
    painter.setFont(scaledFont(0.78));
    const QFontMetricsF metrics(painter.font());
    LabelPlacer placer(plotArea().adjusted(0, -5, 10, 0));
    std::vector<Dot> dots = m_dots;
    std::ranges::stable_partition(dots, &Dot::isMarked);
    for (const Dot& dot : dots)
        placer.addDot(centreOf(dot.bytes, dot.divergence));
    for (const Dot& dot : dots) {
        const QString label =
            metrics.elidedText(dot.name.section(" = ", 0, 0), Qt::ElideLeft, 22 * metrics.averageCharWidth());
        const auto place = placer.place(
            centreOf(dot.bytes, dot.divergence),
            {metrics.horizontalAdvance(label) + (dot.isMarked ? 8 : 2), metrics.capHeight() + (dot.isMarked ? 8 : 4)});
        // In a crowd, long lines to the names would hide the dots.
        if (!place || label.isEmpty() || (!dot.isMarked && place->leader.length() > metrics.height()))
            continue;
        painter.setPen(QPen(ink(Ink::Muted), 0.8));
        if (!place->leader.isNull())
            painter.drawLine(place->leader);
        painter.setPen(ink(dot.isMarked ? Ink::Text : Ink::Muted));
        painter.drawText(place->box, Qt::AlignCenter | Qt::TextDontClip, label);
    }
}

QString DivergenceChart::hoverText(QPointF point) const {
    QStringList lines;
    for (const Dot& dot : m_dots) {
        if (QLineF(centreOf(dot.bytes, dot.divergence), point).length() < 10)
            lines << msg("%1: %2, %3", dot.name.isEmpty() ? tr("This fit") : dot.name, formatDecimalBytes(dot.bytes),
                         formatDivergence(dot.divergence));
    }
    return lines.join('\n');
}

} // namespace ws
