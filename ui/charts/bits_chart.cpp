#include "ui/charts/bits_chart.h"

#include "core/analysis/figures.h"
#include "ui/charts/label_placer.h"
#include "ui/style/theme.h"
#include "ui/style/type_colours.h"

#include <QMouseEvent>

#include <ranges>

namespace ws {
namespace {

/// Dots below the scale sit here.
constexpr double floorPosition = 0.06;

Scale errorScale(const std::vector<BitsChart::Dot>& dots) {
    double highest = 0;
    for (const BitsChart::Dot& dot : dots)
        highest = std::max(highest, dot.error.relativeRmse());
    // Types that lose next to nothing would squeeze the others together.
    double lowest = highest;
    for (const BitsChart::Dot& dot : dots) {
        if (dot.error.relativeRmse() > highest / 5000)
            lowest = std::min(lowest, dot.error.relativeRmse());
    }
    return {highest == 0 ? 1e-3 : lowest / std::max(std::pow(highest / lowest, 0.27), 1.6),
            highest == 0 ? 1 : highest * 1.7, true, Scale::Unit::Share};
}

} // namespace

BitsChart::BitsChart() : PlotView(tr("Error against bits per weight")) {
    setMinimumHeight(minimumHeight() + 5 * fontMetrics().height());
}

void BitsChart::setDots(std::vector<Dot> dots, const QString& emptyText) {
    std::erase_if(dots, [](const Dot& dot) { return !std::isfinite(dot.error.relativeRmse()); });
    // These are drawn last, and labelled first.
    std::ranges::stable_sort(dots, {}, [](const Dot& dot) { return dot.isChosen || dot.isStored; });
    m_dots = std::move(dots);
    m_emptyText = emptyText;
    rebuild();
}

void BitsChart::restyle() {
    PlotView::restyle();
    rebuild();
}

QPointF BitsChart::positionOf(const Dot& dot) const {
    return {across().positionOf(dot.type->bitsPerWeight()),
            std::max(up().positionOf(dot.error.relativeRmse()), floorPosition)};
}

QPointF BitsChart::centreOf(const Dot& dot) const {
    return pointOf(positionOf(dot));
}

void BitsChart::rebuild() {
    if (m_dots.empty()) {
        showOnly(m_emptyText);
        return;
    }
    if (std::ranges::all_of(m_dots, [](const Dot& dot) { return dot.error.unequal == 0 && !dot.error.isSample; })) {
        showOnly(tr("No type changes these values."));
        return;
    }
    const auto [fewest, most] =
        std::ranges::minmax(m_dots | std::views::transform([](const Dot& dot) { return dot.type->bitsPerWeight(); }));
    const bool isSample = std::ranges::any_of(m_dots, [](const Dot& dot) { return dot.error.isSample; });
    const Scale errors = errorScale(m_dots);
    const bool hasFloor =
        std::ranges::any_of(m_dots, [&](const Dot& dot) { return dot.error.relativeRmse() < errors.low; });
    setAxes({isSample ? tr("Bits per weight (errors from a sample)") : tr("Bits per weight"),
             {fewest * 0.85, most * 1.2, true}},
            {tr("Relative RMSE"), errors, hasFloor ? std::optional(Tick{floorPosition, "≈0"}) : std::nullopt});
    viewport()->update();
}

// A series for each colour would take longer to set up than the window may stall.
void BitsChart::paintDot(QPainter& painter, const Dot& dot) const {
    const bool standsOut = dot.isChosen || dot.isStored;
    const qreal radius = standsOut ? 5 : 4;
    const QRectF box(centreOf(dot) - QPointF(radius, radius), QSizeF(2 * radius, 2 * radius));
    painter.setBrush(typeColour(dot.type));
    painter.setPen(standsOut ? QPen(ink(Ink::Text), 1.5) : QPen(outlineOf(typeColour(dot.type))));
    if (dot.isStored)
        painter.drawRect(box);
    else
        painter.drawEllipse(box);
}

// Each name takes the nearest free place around its dot. One that finds none is left to the hover text.
void BitsChart::drawForeground(QPainter* painter, const QRectF& rect) {
    PlotView::drawForeground(painter, rect);
    if (!hasAxes())
        return;
    painter->setFont(scaledFont(0.78));
    const QFontMetricsF metrics(painter->font());
    LabelPlacer placer(chart()->plotArea().adjusted(0, -5, 10, 0));
    for (const Dot& dot : m_dots) {
        paintDot(*painter, dot);
        placer.addDot(centreOf(dot));
    }
    for (const Dot& dot : m_dots | std::views::reverse) {
        const QString& label = dot.name;
        const auto place = placer.place(centreOf(dot), {metrics.horizontalAdvance(label) + 2, metrics.capHeight() + 4});
        if (!place)
            continue;
        painter->setPen(QPen(ink(Ink::Muted), 0.8));
        if (!place->leader.isNull())
            painter->drawLine(place->leader);
        painter->setPen(ink(dot.isChosen || dot.isStored ? Ink::Text : Ink::Muted));
        painter->drawText(place->box, Qt::AlignCenter | Qt::TextDontClip, label);
    }
}

const BitsChart::Dot* BitsChart::dotNear(QPointF point) const {
    const auto distance = [&](const Dot& dot) { return QLineF(centreOf(dot), point).length(); };
    const auto nearest = std::ranges::min_element(m_dots, {}, distance);
    return nearest != m_dots.end() && hasAxes() && distance(*nearest) < 14 ? &*nearest : nullptr;
}

QString BitsChart::hoverText(QPointF point) const {
    const Dot* dot = dotNear(point);
    if (!dot)
        return {};
    return tr("%1, %2 bits per weight").arg(dot->name).arg(dot->type->bitsPerWeight(), 0, 'g', 3) + '\n' +
           describeError(dot->error).replace(" · ", "\n");
}

void BitsChart::mouseReleaseEvent(QMouseEvent* event) {
    if (const Dot* dot = dotNear(event->position()); dot && !dot->isStored && event->button() == Qt::LeftButton)
        Q_EMIT picked(dot->type);
}

} // namespace ws
