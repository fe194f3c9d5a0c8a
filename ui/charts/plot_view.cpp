#include "ui/charts/plot_view.h"

#include "ui/style/plain_text.h"
#include "ui/style/theme.h"

#include <QCategoryAxis>
#include <QMouseEvent>
#include <QToolTip>

namespace ws {
namespace {

void setTicks(QCategoryAxis& axis, const std::vector<Tick>& ticks) {
    for (const QString& label : axis.categoriesLabels())
        axis.remove(label);
    axis.setStartValue(-1);
    for (const Tick& tick : ticks)
        axis.append(tick.label, tick.position);
}

} // namespace

PlotView::PlotView(const QString& name) : ChartView(name), m_bottom(new QCategoryAxis), m_left(new QCategoryAxis) {
    setFont(scaledFont(0.85));
    setMinimumSize(200, 8 * fontMetrics().height() + 28);
    setViewportUpdateMode(FullViewportUpdate);
    chart()->setMargins({8, 7, 12, 0});
    chart()->legend()->hide();
    chart()->addAxis(m_bottom, Qt::AlignBottom);
    chart()->addAxis(m_left, Qt::AlignLeft);
    for (QCategoryAxis* axis : {m_bottom, m_left}) {
        axis->setRange(0, 1);
        axis->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
        axis->setTruncateLabels(false);
        axis->hide();
    }
    ChartView::restyle();
}

void PlotView::setAxes(const Axis& across, const Axis& up) {
    m_across = across;
    m_up = up;
    m_message.clear();
    setAccessibleDescription({});
    m_bottom->setTitleText(across.title);
    m_left->setTitleText(up.title);
    m_bottom->show();
    m_left->show();
    placeTicks();
}

bool PlotView::hasAxes() const {
    return m_bottom->isVisible();
}

void PlotView::placeTicks() {
    const int line = fontMetrics().height();
    std::vector<Tick> ticks;
    // Fewer and fewer, until the longest label has room.
    for (int most = 12; most >= 2; --most) {
        ticks = m_across.scale.ticks(most);
        const auto isCrowded = [&](const Tick& a, const Tick& b) {
            return fontMetrics().horizontalAdvance(a.label + b.label) / 2.0 + line >
                   (b.position - a.position) * (width() - 5 * line);
        };
        if (std::ranges::adjacent_find(ticks, isCrowded) == ticks.end())
            break;
    }
    setTicks(*m_bottom, ticks);
    ticks = m_up.scale.ticks(std::min((height() - 3 * line) * 2 / (3 * line), 7));
    if (const std::optional<Tick>& floor = m_up.floor) {
        std::erase_if(ticks, [&](const Tick& tick) { return tick.position < floor->position + 0.09; });
        ticks.insert(ticks.begin(), *floor);
    }
    setTicks(*m_left, ticks);
}

void PlotView::addSeries(QAbstractSeries* series) {
    chart()->addSeries(series);
    series->attachAxis(m_bottom);
    series->attachAxis(m_left);
    m_bottom->setRange(0, 1);
    m_left->setRange(0, 1);
}

void PlotView::showOnly(const QString& message) {
    chart()->removeAllSeries();
    m_bottom->hide();
    m_left->hide();
    m_message = message;
    setAccessibleDescription(message);
    viewport()->update();
}

QPointF PlotView::pointOf(QPointF position) const {
    const QRectF area = chart()->plotArea();
    return {area.left() + position.x() * area.width(), area.bottom() - position.y() * area.height()};
}

void PlotView::drawForeground(QPainter* painter, const QRectF& /*rect*/) {
    painter->setPen(ink(Ink::Muted));
    painter->setFont(scaledFont(1));
    painter->drawText(sceneRect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap, m_message);
    painter->setFont(font());
}

void PlotView::mouseMoveEvent(QMouseEvent* event) {
    const bool isOverPlot = hasAxes() && chart()->plotArea().contains(event->position());
    QToolTip::showText(event->globalPosition().toPoint(),
                       isOverPlot ? plainToolTip(hoverText(event->position())) : QString(), this);
}

void PlotView::resizeEvent(QResizeEvent* event) {
    ChartView::resizeEvent(event);
    placeTicks();
}

} // namespace ws
