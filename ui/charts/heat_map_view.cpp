#include "ui/charts/heat_map_view.h"

#include "core/analysis/figures.h"
#include "ui/charts/heat_legend.h"
#include "ui/style/heat_colours.h"
#include "ui/style/plain_text.h"
#include "ui/style/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

namespace ws {
namespace {

constexpr double fewestInView = 8;

std::optional<Scale> scaleOf(const std::vector<float>& cells) {
    std::vector<float> positive;
    std::ranges::copy_if(cells, std::back_inserter(positive),
                         [](float cell) { return cell > 0 && std::isfinite(cell); });
    if (positive.empty())
        return std::nullopt;
    // A few cells near zero must not use up the colours.
    const auto low = positive.begin() + std::ssize(positive) / 50;
    std::ranges::nth_element(positive, low);
    return heatScale(*low, std::ranges::max(positive), Scale::Unit::Number);
}

/// Index `n` is in the middle of its cell.
Scale indexScale(uint64_t first, uint64_t count) {
    return {static_cast<double>(first) - 0.5, static_cast<double>(first + count) - 0.5, false, Scale::Unit::Count};
}

QString spanText(uint64_t first, uint64_t count, const char* one, const char* many) {
    return count == 1 ? msg(one, first) : msg(many, first, first + count - 1);
}

} // namespace

HeatMapView::HeatMapView() {
    setAccessibleName(tr("Heat map"));
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setFont(scaledFont(0.85));
    setMinimumSize(200, 200);
    m_settleTimer.setSingleShot(true);
    m_settleTimer.setInterval(40);
    connect(&m_settleTimer, &QTimer::timeout, this, &HeatMapView::mapWanted);
}

void HeatMapView::setStack(const MatrixStack& stack) {
    m_stack = stack;
    m_region = {};
    showMessage({});
    zoomOut();
    m_settleTimer.stop();
}

void HeatMapView::setSlice(uint64_t slice) {
    m_region.slice = slice;
    showMessage({});
    Q_EMIT mapWanted();
}

void HeatMapView::zoomOut() {
    m_side = static_cast<double>(std::max(m_stack.rows, m_stack.columns));
    placeRegion();
}

// The longer side shrinks first, so that cells end up square.
void HeatMapView::zoomAround(QPointF anchor, double factor) {
    const auto inView = [&] {
        return QPointF(anchor.x() * std::min(m_side, static_cast<double>(m_stack.columns)),
                       anchor.y() * std::min(m_side, static_cast<double>(m_stack.rows)));
    };
    const auto longest = static_cast<double>(std::max(m_stack.rows, m_stack.columns));
    m_corner += inView();
    m_side = std::min(std::max(m_side / factor, fewestInView), longest);
    m_corner -= inView();
    placeRegion();
}

void HeatMapView::moveBy(QPointF share) {
    m_corner += {share.x() * static_cast<double>(m_region.columns), share.y() * static_cast<double>(m_region.rows)};
    placeRegion();
}

void HeatMapView::placeRegion() {
    const auto side = static_cast<uint64_t>(std::round(m_side));
    Region next{
        .slice = m_region.slice, .rows = std::min(side, m_stack.rows), .columns = std::min(side, m_stack.columns)};
    m_corner = {std::clamp(m_corner.x(), 0.0, static_cast<double>(m_stack.columns - next.columns)),
                std::clamp(m_corner.y(), 0.0, static_cast<double>(m_stack.rows - next.rows))};
    next.column = static_cast<uint64_t>(std::round(m_corner.x()));
    next.row = static_cast<uint64_t>(std::round(m_corner.y()));
    if (std::exchange(m_region, next) != next)
        m_settleTimer.start();
    update();
}

QRectF HeatMapView::plotRect() const {
    const int line = fontMetrics().height();
    const int labels = fontMetrics().horizontalAdvance(QString::number(m_stack.rows));
    return QRectF(rect()).adjusted(line + labels + 12, 6, -14, -5 * line - 18);
}

QSize HeatMapView::cellsWanted() const {
    return (plotRect().size() / 3).toSize().boundedTo({512, 512}).expandedTo({1, 1});
}

void HeatMapView::setMap(HeatMap map, const QString& quantity) {
    m_map = std::move(map);
    m_quantity = quantity;
    m_message.clear();
    m_scale = scaleOf(m_map.cells);
    m_image = QImage(static_cast<int>(m_map.width), static_cast<int>(m_map.height), QImage::Format_RGB32);
    std::ranges::transform(m_map.cells, reinterpret_cast<QRgb*>(m_image.bits()),
                           [scale = m_scale.value_or(Scale())](float cell) { return heatColourOf(scale, cell); });
    m_peak = m_map.peak();
    update();
}

void HeatMapView::showMessage(const QString& text) {
    setMap({}, {});
    m_message = text;
    setAccessibleDescription(text);
}

QRectF HeatMapView::rectOf(const Region& region) const {
    const QRectF plot = plotRect();
    const double across = plot.width() / static_cast<double>(m_region.columns);
    const double down = plot.height() / static_cast<double>(m_region.rows);
    return {plot.left() + (static_cast<double>(region.column) - static_cast<double>(m_region.column)) * across,
            plot.top() + (static_cast<double>(region.row) - static_cast<double>(m_region.row)) * down,
            static_cast<double>(region.columns) * across, static_cast<double>(region.rows) * down};
}

std::optional<size_t> HeatMapView::cellAt(QPointF point) const {
    if (m_image.isNull() || !plotRect().contains(point) || !rectOf(m_map.region).contains(point))
        return std::nullopt;
    const QRectF whole = rectOf(m_map.region);
    const int x = std::min(qFloor((point.x() - whole.left()) / whole.width() * m_image.width()), m_image.width() - 1);
    const int y = std::min(qFloor((point.y() - whole.top()) / whole.height() * m_image.height()), m_image.height() - 1);
    return y * m_map.width + x;
}

void HeatMapView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    if (m_image.isNull()) {
        painter.setPen(ink(Ink::Muted));
        painter.setFont(scaledFont(1));
        painter.drawText(rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap, m_message);
        return;
    }
    paintAxes(painter);
    paintLegend(painter);
    const QRectF plot = plotRect();
    const QRectF whole = rectOf(m_map.region);
    painter.fillRect(plot, ink(Ink::Line));
    if (const QRectF seen = whole & plot; !seen.isEmpty()) {
        const QTransform toImage =
            QTransform::fromTranslate(-whole.left(), -whole.top()) *
            QTransform::fromScale(m_image.width() / whole.width(), m_image.height() / whole.height());
        // Scaled here, since a viewer of a saved SVG would blur the cells.
        const QImage cells = whole == plot ? m_image.scaled((2 * plot.size()).toSize()) : QImage();
        if (cells.isNull())
            painter.drawImage(seen, m_image, toImage.mapRect(seen));
        else
            painter.drawImage(plot, cells);
    }
    const QPointF peak((static_cast<double>(m_peak % m_map.width) + 0.5) / m_image.width() * whole.width(),
                       (std::floor(static_cast<double>(m_peak) / m_image.width()) + 0.5) / m_image.height() *
                           whole.height());
    const bool standsOut = std::ranges::count(m_map.cells, m_map.cells[m_peak]) < 8 && m_map.cells.size() > 64;
    if (standsOut && std::isfinite(m_map.cells[m_peak]) && plot.contains(whole.topLeft() + peak)) {
        painter.setRenderHint(QPainter::Antialiasing);
        for (const QPen& pen : {QPen(QColor(0, 0, 0, 150), 3), QPen(Qt::white, 1.4)}) {
            painter.setPen(pen);
            painter.drawEllipse(whole.topLeft() + peak, 7, 7);
        }
    }
    if (hasFocus())
        painter.fillRect(QRectF(plot.left(), plot.top() - 3, plot.width(), 1), ink(Ink::Accent));
}

void HeatMapView::paintAxes(QPainter& painter) const {
    const QRectF plot = plotRect();
    const int line = fontMetrics().height();
    const int labelWidth = fontMetrics().horizontalAdvance(QString::number(m_stack.columns) + "0000");
    painter.setPen(ink(Ink::Muted));
    for (const Tick& tick :
         indexScale(m_region.column, m_region.columns).ticks(std::min(qFloor(plot.width() / labelWidth), 8)))
        painter.drawText(QRectF(plot.left() + tick.position * plot.width(), plot.bottom() + 3, 0, 0),
                         Qt::AlignHCenter | Qt::AlignTop | Qt::TextDontClip, tick.label);
    for (const Tick& tick :
         indexScale(m_region.row, m_region.rows).ticks(std::min(qFloor(plot.height() / line / 2), 8)))
        painter.drawText(QRectF(plot.left() - 5, plot.top() + tick.position * plot.height(), 0, 0),
                         Qt::AlignRight | Qt::AlignVCenter | Qt::TextDontClip, tick.label);
    painter.drawText(QRectF(plot.left(), plot.bottom() + line + 3, plot.width(), line), Qt::AlignCenter, tr("Column"));
    painter.save();
    painter.rotate(-90);
    painter.drawText(QRectF(-plot.bottom(), 2, plot.height(), line), Qt::AlignCenter,
                     m_stack.slices > 1 ? msg("Row of slice %1", m_region.slice) : tr("Row"));
    painter.restore();
}

void HeatMapView::paintLegend(QPainter& painter) const {
    const QRectF plot = plotRect();
    const int line = fontMetrics().height();
    QRectF area(plot.left(), plot.bottom() + 2 * line + 8, plot.width(), line);
    const bool isShrunk = m_map.cells.size() < m_map.region.rows * m_map.region.columns;
    QString title = isShrunk ? tr("%1, the largest in each cell").arg(m_quantity) : m_quantity;
    if (m_map.isSample)
        title = tr("%1 (from a sample)").arg(m_quantity);
    painter.drawText(area, Qt::AlignVCenter, fontMetrics().elidedText(title, Qt::ElideRight, qRound(area.width())));
    area.translate(0, line + 3);
    QRectF entry(area.left(), area.top(), area.width(), 8);
    entry.adjust(0, -line, 0, line);
    if (!std::isfinite(m_map.cells[m_peak]))
        entry.setLeft(entry.left() + paintLegendEntry(painter, entry, offScaleColour, tr("NaN or ∞")));
    area.setLeft(entry.left());
    if (m_scale)
        paintHeatLegend(painter, area, *m_scale);
    else if (std::ranges::count(m_map.cells, 0.0F) > 0)
        paintLegendEntry(painter, entry, heatColour(0), tr("Zero"));
}

void HeatMapView::resizeEvent(QResizeEvent* /*event*/) {
    if (!m_image.isNull())
        m_settleTimer.start();
}

void HeatMapView::wheelEvent(QWheelEvent* event) {
    const QRectF plot = plotRect();
    const QPointF within = event->position() - plot.topLeft();
    zoomAround({std::clamp(within.x() / plot.width(), 0.0, 1.0), std::clamp(within.y() / plot.height(), 0.0, 1.0)},
               std::pow(1.6, event->angleDelta().y() / 120.0));
}

void HeatMapView::keyPressEvent(QKeyEvent* event) {
    static const QMap<int, QPointF> moves{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    static const QMap<int, double> factors{{Qt::Key_Plus, 2}, {Qt::Key_Equal, 2}, {Qt::Key_Minus, 0.5}};
    if (moves.contains(event->key()))
        moveBy(moves[event->key()] / 4);
    else if (factors.contains(event->key()))
        zoom(factors[event->key()]);
    else if (event->key() == Qt::Key_0)
        zoomOut();
    else
        QWidget::keyPressEvent(event);
}

void HeatMapView::mousePressEvent(QMouseEvent* event) {
    m_dragged = event->position();
}

void HeatMapView::mouseMoveEvent(QMouseEvent* event) {
    if (event->buttons().testFlag(Qt::LeftButton)) {
        const QPointF moved = std::exchange(m_dragged, event->position()) - event->position();
        moveBy({moved.x() / plotRect().width(), moved.y() / plotRect().height()});
        return;
    }
    QString text;
    if (const auto cell = cellAt(event->position())) {
        const Region values = m_map.under(*cell);
        const float magnitude = m_map.cells[*cell];
        text = msg("%1, %2\n%3: %4", spanText(values.row, values.rows, "Row %1", "Rows %1 to %2"),
                   spanText(values.column, values.columns, "column %1", "columns %1 to %2"), m_quantity,
                   std::isnan(magnitude) ? "NaN" : formatFigure(magnitude));
    }
    QToolTip::showText(event->globalPosition().toPoint(), plainToolTip(text), this);
}

void HeatMapView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const auto cell = cellAt(event->position()))
        Q_EMIT picked(m_map.under(*cell));
}

} // namespace ws
