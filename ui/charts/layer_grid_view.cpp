#include "ui/charts/layer_grid_view.h"

#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/style/type_colours.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>
#include <ranges>

namespace ws {
namespace {

constexpr size_t mostRows = 96;
constexpr size_t mostColumns = 512;
constexpr double labelScale = 0.8;

} // namespace

LayerGridView::LayerGridView(const QString& name) {
    setAccessibleName(name);
    setMouseTracking(true);
    setFocusPolicy(Qt::TabFocus);
    setFont(scaledFont(0.95));
}

void LayerGridView::setGrid(SnapshotPtr snapshot, size_t index) {
    m_snapshot = std::move(snapshot);
    m_grid = &m_snapshot->inventory.grids.at(index);
    m_cursor = {-1, -1};
    m_labelWidth = fontMetrics().horizontalAdvance(tr("Layer"));
    for (const std::string& role : m_grid->roles | std::views::take(mostRows))
        m_labelWidth = std::max(m_labelWidth, fontMetrics().horizontalAdvance(displayText(role)));
    m_labelWidth = std::min(m_labelWidth, 30 * fontMetrics().averageCharWidth()) + 14;
    setFixedHeight((rowCount() + 2) * rowHeight() + 10);
    refresh();
}

void LayerGridView::refresh() {
    if (!m_grid)
        return;
    survey();
    QSet<QString> labels;
    for (const auto& [place, cell] : m_grid->cells)
        labels << lookOf(cell).label;
    const QFontMetrics metrics(scaledFont(labelScale));
    m_widestLook = 0;
    for (const QString& label : std::as_const(labels))
        m_widestLook = std::max(m_widestLook, metrics.horizontalAdvance(label));
    update();
}

QString LayerGridView::describeCell(const LayerGrid::Cell& cell) const {
    constexpr size_t mostListed = 4;
    QStringList lines;
    for (const size_t position : cell.tensors | std::views::take(mostListed))
        lines << describe(position);
    if (cell.tensors.size() > mostListed)
        lines << msg("and %1 more", cell.tensors.size() - mostListed);
    return lines.join('\n');
}

int LayerGridView::rowCount() const {
    return m_grid ? static_cast<int>(std::min(m_grid->roles.size(), mostRows)) : 0;
}

int LayerGridView::columnCount() const {
    return m_grid ? static_cast<int>(std::min(m_grid->layers.size(), mostColumns)) : 0;
}

int LayerGridView::rowHeight() const {
    return fontMetrics().height() + 6;
}

qreal LayerGridView::columnWidth() const {
    return std::min<qreal>(qreal(width() - m_labelWidth) / std::max(columnCount(), 1), 12 * rowHeight());
}

QRectF LayerGridView::cellRect(int row, int column) const {
    const qreal gap = columnWidth() >= 12 ? 2 : columnWidth() >= 4 ? 1 : 0;
    const qreal left = std::round(m_labelWidth + column * columnWidth());
    const qreal right = std::round(m_labelWidth + (column + 1) * columnWidth());
    return {left, qreal(row + 1) * rowHeight(), right - left - gap, qreal(rowHeight() - 2)};
}

const LayerGrid::Cell* LayerGridView::cellAt(QPoint place) const {
    if (!QRect(0, 0, columnCount(), rowCount()).contains(place))
        return nullptr;
    const auto found = m_grid->cells.find({place.y(), place.x()});
    return found == m_grid->cells.end() ? nullptr : &found->second;
}

QPoint LayerGridView::placeUnder(QPointF position) const {
    return {qFloor((position.x() - m_labelWidth) / columnWidth()), qFloor(position.y() / rowHeight()) - 1};
}

void LayerGridView::paintEvent(QPaintEvent* event) {
    if (!m_grid)
        return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    paintAxes(painter);
    const QRectF legend(m_labelWidth, height() - rowHeight(), width() - m_labelWidth, rowHeight());
    const qreal used = paintLegend(painter, legend);
    if (m_grid->roles.size() > mostRows || m_grid->layers.size() > mostColumns) {
        painter.setPen(ink(Ink::Muted));
        painter.drawText(legend.adjusted(used, 0, 0, 0), Qt::AlignVCenter,
                         tr("only the first %1 roles and %2 layers").arg(rowCount()).arg(columnCount()));
    }
    painter.setFont(scaledFont(labelScale));
    for (int row = 0; row < rowCount(); ++row) {
        for (int column = 0; column < columnCount(); ++column) {
            const LayerGrid::Cell* cell = cellAt({column, row});
            if (cell && cellRect(row, column).intersects(event->rect()))
                paintCell(painter, cellRect(row, column), lookOf(*cell));
        }
    }
    if (QRect(0, 0, columnCount(), rowCount()).contains(m_cursor)) {
        painter.setPen(QPen(ink(Ink::Text), 1.5));
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(cellRect(m_cursor.y(), m_cursor.x()));
    }
}

void LayerGridView::paintAxes(QPainter& painter) const {
    const auto labelRect = [&](int row) {
        return QRectF(0, (row + 1) * rowHeight(), m_labelWidth - 10, rowHeight() - 2);
    };
    painter.setPen(ink(Ink::Text));
    for (int row = 0; row < rowCount(); ++row)
        painter.drawText(labelRect(row), Qt::AlignRight | Qt::AlignVCenter,
                         fontMetrics().elidedText(displayText(m_grid->roles[row]), Qt::ElideLeft, m_labelWidth - 10));

    painter.setPen(ink(Ink::Muted));
    painter.drawText(labelRect(-1), Qt::AlignRight | Qt::AlignVCenter, tr("Layer"));
    const int step = std::max(
        1, qCeil((fontMetrics().horizontalAdvance(QString::number(m_grid->layers.back())) + 8) / columnWidth()));
    for (int column = 0; column < columnCount(); column += step)
        painter.drawText(cellRect(-1, column), Qt::AlignCenter | Qt::TextDontClip,
                         QString::number(m_grid->layers[column]));
}

void LayerGridView::paintCell(QPainter& painter, const QRectF& rect, const Look& look) const {
    painter.fillRect(rect, look.colour);
    painter.setPen(textColourOn(look.colour));
    // All cells have their labels or none do, or the short ones would stand out.
    if (m_widestLook + 6 <= columnWidth())
        painter.drawText(rect, Qt::AlignCenter, look.label);
    if (look.isMarked) {
        painter.setBrush(textColourOn(look.colour));
        painter.drawEllipse(rect.topRight() + QPointF(-std::min(5.0, rect.width() / 2), 5), 2, 2);
    }
}

void LayerGridView::moveCursorTo(QPoint place) {
    if (std::exchange(m_cursor, place) == place)
        return;
    const LayerGrid::Cell* cell = cellAt(place);
    const QString text = cell ? describeCell(*cell) : QString();
    setCursor(cell ? Qt::PointingHandCursor : Qt::ArrowCursor);
    setAccessibleDescription(text);
    QToolTip::showText(mapToGlobal(cellRect(place.y(), place.x()).center().toPoint()), plainToolTip(text), this);
    update();
}

void LayerGridView::mouseMoveEvent(QMouseEvent* event) {
    moveCursorTo(placeUnder(event->position()));
}

void LayerGridView::mouseReleaseEvent(QMouseEvent* event) {
    if (const LayerGrid::Cell* cell = cellAt(placeUnder(event->position())); cell && event->button() == Qt::LeftButton)
        Q_EMIT picked(cell->tensors);
}

void LayerGridView::keyPressEvent(QKeyEvent* event) {
    static const QMap<int, QPoint> moves{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    const bool isPick =
        event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter || event->key() == Qt::Key_Space;
    if (m_grid && moves.contains(event->key())) {
        const QPoint next = m_cursor + moves[event->key()];
        moveCursorTo({std::clamp(next.x(), 0, columnCount() - 1), std::clamp(next.y(), 0, rowCount() - 1)});
    } else if (const LayerGrid::Cell* cell = cellAt(m_cursor); cell && isPick) {
        Q_EMIT picked(cell->tensors);
    } else {
        QWidget::keyPressEvent(event);
    }
}

void LayerGridView::focusInEvent(QFocusEvent* event) {
    if (event->reason() == Qt::TabFocusReason || event->reason() == Qt::BacktabFocusReason)
        moveCursorTo({0, 0});
}

void LayerGridView::focusOutEvent(QFocusEvent* /*event*/) {
    moveCursorTo({-1, -1});
}

void LayerGridView::leaveEvent(QEvent* /*event*/) {
    moveCursorTo({-1, -1});
}

} // namespace ws
