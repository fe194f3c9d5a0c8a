#include "ui/charts/bits_chart.h"

#include "core/analysis/figures.h"
#include "ui/style/theme.h"
#include "ui/style/type_colours.h"

#include <QMouseEvent>
#include <QScatterSeries>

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
    return {highest == 0 ? 1e-3 : lowest / 3, highest == 0 ? 1 : highest * 1.7, true, Scale::Unit::Share};
}

} // namespace

BitsChart::BitsChart() : PlotView(tr("Error against bits per weight")) {
    setMinimumHeight(minimumHeight() + 4 * fontMetrics().height());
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
    showOnly(m_emptyText);
    if (m_dots.empty())
        return;
    const auto [fewest, most] =
        std::ranges::minmax(m_dots | std::views::transform([](const Dot& dot) { return dot.type->bitsPerWeight(); }));
    const bool isSample = std::ranges::any_of(m_dots, [](const Dot& dot) { return dot.error.isSample; });
    setAxes({isSample ? tr("Bits per weight (errors from a sample)") : tr("Bits per weight"),
             {fewest * 0.85, most * 1.2, true}},
            {tr("Relative RMSE"), errorScale(m_dots)});
    for (const Dot& dot : m_dots) {
        auto* series = new QScatterSeries;
        series->append(positionOf(dot));
        series->setMarkerShape(dot.isStored ? QScatterSeries::MarkerShapeRectangle : QScatterSeries::MarkerShapeCircle);
        series->setMarkerSize(dot.isChosen || dot.isStored ? 10 : 8);
        series->setBrush(typeColour(dot.type));
        series->setPen(dot.isChosen || dot.isStored ? QPen(ink(Ink::Text), 1.5)
                                                    : QPen(outlineOf(typeColour(dot.type))));
        addSeries(series);
    }
}

QString BitsChart::labelOf(const Dot& dot) const {
    if (dot.error.unequal == 0)
        return tr("%1 (exact)").arg(dot.name);
    return up().positionOf(dot.error.relativeRmse()) < floorPosition ? dot.name + " ↓" : dot.name;
}

// Each name takes the first free place around its dot. One that finds none is left to the hover text.
void BitsChart::drawForeground(QPainter* painter, const QRectF& rect) {
    PlotView::drawForeground(painter, rect);
    painter->setFont(scaledFont(0.78));
    const QFontMetricsF metrics(painter->font());
    std::vector<QRectF> taken;
    taken.reserve(2 * m_dots.size());
    for (const Dot& dot : m_dots)
        taken.emplace_back(centreOf(dot) - QPointF(4, 4), QSizeF(8, 8));
    const QRectF room = chart()->plotArea().adjusted(0, -4, 8, 2);
    for (const Dot& dot : m_dots | std::views::reverse) {
        const QString label = labelOf(dot);
        const QSizeF size(metrics.horizontalAdvance(label) + 1, metrics.capHeight() + 3);
        const qreal left = -size.width() - 7;
        const qreal above = -size.height() - 4;
        const qreal level = -size.height() / 2;
        for (const QPointF offset : {QPointF(7, level),
                                     {left, level},
                                     {4, above},
                                     {left + 3, 4},
                                     {4, 4},
                                     {left + 3, above},
                                     {7, 2 * level},
                                     {left, 0},
                                     {left + 12, above - 2},
                                     {left + 12, 2 * above}}) {
            const QRectF box(centreOf(dot) + offset, size);
            if (!room.contains(box) ||
                std::ranges::any_of(taken, [&](const QRectF& other) { return box.intersects(other); }))
                continue;
            painter->setPen(ink(dot.isChosen || dot.isStored ? Ink::Text : Ink::Muted));
            painter->drawText(box, Qt::AlignCenter | Qt::TextDontClip, label);
            taken.push_back(box);
            break;
        }
    }
}

const BitsChart::Dot* BitsChart::dotNear(QPointF point) const {
    const auto distance = [&](const Dot& dot) { return QLineF(centreOf(dot), point).length(); };
    const auto nearest = std::ranges::min_element(m_dots, {}, distance);
    return nearest != m_dots.end() && distance(*nearest) < 14 ? &*nearest : nullptr;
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
