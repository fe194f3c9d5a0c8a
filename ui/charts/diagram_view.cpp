#include "ui/charts/diagram_view.h"

#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/style/type_colours.h"

#include <QMouseEvent>
#include <QPainter>
#include <QPlainTextEdit>
#include <QToolTip>

namespace ws {
namespace {

/// A drawing grows with the application's font.
qreal diagramZoom() {
    return QFontInfo(QApplication::font()).pixelSize() / diagram::fontSize;
}

QRectF zoomed(const QRectF& rect) {
    return QTransform::fromScale(diagramZoom(), diagramZoom()).mapRect(rect);
}

QFont diagramFont(diagram::Lettering lettering) {
    const diagram::Font font = diagram::fontOf(lettering);
    return scaledFont(font.size / diagram::fontSize, font.isBold ? QFont::DemiBold : QFont::Normal);
}

QColor diagramColour(const diagram::Paint& paint) {
    constexpr std::array inks{Ink::Text, Ink::Muted, Ink::Border, Ink::Warning, Ink::Danger};
    const auto* tone = std::get_if<diagram::Tone>(&paint.colour);
    QColor colour = tone ? ink(inks[static_cast<size_t>(*tone)]) : QColor(std::get<uint32_t>(paint.colour));
    colour.setAlphaF(static_cast<float>(paint.opacity));
    return colour;
}

void paintBox(QPainter& painter, const diagram::Box& box) {
    QPen pen = box.outline ? QPen(diagramColour(*box.outline), box.isDashed ? 1.5 : 1) : QPen(Qt::NoPen);
    if (box.isDashed) {
        pen.setDashPattern({3, 2});
        pen.setCapStyle(Qt::FlatCap);
    }
    painter.setPen(pen);
    painter.setBrush(box.fill ? QBrush(diagramColour(*box.fill)) : QBrush());
    // Thin stripes would blur between pixels.
    const QRectF rect = zoomed(box.rect);
    const QRectF sharp(QPointF(rect.topLeft().toPoint()), QPointF(rect.bottomRight().toPoint()));
    painter.drawRoundedRect(box.outline ? rect : sharp, box.radius, box.radius);
}

} // namespace

DiagramView::DiagramView(diagram::Colouring colouring) {
    m_style.widthOf = [](const QString& text, diagram::Lettering lettering) {
        return QFontMetricsF(diagramFont(lettering)).horizontalAdvance(text) / diagramZoom();
    };
    if (colouring == diagram::Colouring::ByType)
        m_style.typeColour = [](Type type) { return typeColour(type).rgb() & RGB_MASK; };
    setObjectName("diagram");
    setAccessibleName(colouring == diagram::Colouring::ByType ? tr("Diagram of the model by type")
                                                              : tr("Diagram of the model by status"));
    setMouseTracking(true);
    setFocusPolicy(Qt::TabFocus);
    QSizePolicy policy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
}

void DiagramView::setDiagrams(std::vector<diagram::DiagramPtr> row, size_t index) {
    if (row == m_row && index == m_index)
        return;
    m_row = std::move(row);
    m_index = index;
    m_drawing = drawingAt(width());
    m_cursor.reset();
    setAccessibleDescription(diagram::summaryOf(*m_row.at(m_index), m_style.colouring()));
    updateGeometry();
    update();
}

diagram::Drawing DiagramView::drawingAt(int width) const {
    return m_row.empty() ? diagram::Drawing() : diagram::draw(m_row, m_index, width / diagramZoom(), m_style);
}

int DiagramView::heightForWidth(int width) const {
    return qCeil(drawingAt(width).size.height() * diagramZoom());
}

QSize DiagramView::sizeHint() const {
    return {width(), qCeil(m_drawing.size.height() * diagramZoom())};
}

QRectF DiagramView::rectOf(const diagram::Part& part) const {
    const auto spot = std::ranges::find(m_drawing.spots, part, &diagram::Spot::part);
    return spot == m_drawing.spots.end() ? QRectF() : zoomed(spot->rect);
}

void DiagramView::resizeEvent(QResizeEvent* /*event*/) {
    m_drawing = drawingAt(width());
    m_cursor.reset();
}

void DiagramView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    for (const diagram::Box& box : m_drawing.boxes)
        paintBox(painter, box);
    painter.setPen(ink(Ink::Muted));
    for (const diagram::Line& line : m_drawing.lines)
        painter.drawPolyline(
            QTransform::fromScale(diagramZoom(), diagramZoom()).map(QPolygonF(QList(line.begin(), line.end()))));
    for (const diagram::Label& label : m_drawing.labels) {
        painter.setFont(diagramFont(label.lettering));
        painter.setPen(diagramColour(label.paint));
        painter.drawText(zoomed(label.rect), Qt::AlignCenter | Qt::TextDontClip, label.text);
    }
    if (m_cursor) {
        const diagram::Spot& spot = m_drawing.spots[*m_cursor];
        const qreal radius = spot.part.count == 0 ? 7 : 0;
        painter.setPen(QPen(ink(Ink::Text), 1.5));
        painter.setBrush(Qt::NoBrush);
        painter.drawRoundedRect(zoomed(spot.rect), radius, radius);
    }
}

DiagramView::Cursor DiagramView::spotUnder(QPointF position) const {
    // The gap after a stripe counts as the stripe.
    for (size_t index = m_drawing.spots.size(); index-- > 0;) {
        if (zoomed(m_drawing.spots[index].rect.adjusted(0, 0, 2, 0)).contains(position))
            return index;
    }
    return {};
}

DiagramView::Cursor DiagramView::spotAfter(int key) const {
    const std::vector<diagram::Spot>& spots = m_drawing.spots;
    if (!m_cursor)
        return spots.empty() ? Cursor() : 0;
    const diagram::Part& here = spots[*m_cursor].part;
    const auto isWanted = [&](const diagram::Part& part) {
        const bool isOwnStripe = part.count > 0 && part.block == here.block;
        if (key == Qt::Key_Up || key == Qt::Key_Down)
            return (here.count == 0) == (key == Qt::Key_Down) && (key == Qt::Key_Up ? part.count == 0 : isOwnStripe);
        return here.count == 0 ? part.count == 0 : isOwnStripe;
    };
    const auto step = static_cast<size_t>(key == Qt::Key_Left || key == Qt::Key_Up ? -1 : 1);
    for (size_t index = *m_cursor + step; index < spots.size(); index += step) {
        if (isWanted(spots[index].part))
            return index;
    }
    return m_cursor;
}

void DiagramView::moveCursorTo(Cursor cursor) {
    if (std::exchange(m_cursor, cursor) == cursor)
        return;
    update();
    const diagram::Diagram& shown = *m_row[m_index];
    setCursor(cursor ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (!cursor) {
        setAccessibleDescription(diagram::summaryOf(shown, m_style.colouring()));
        QToolTip::hideText();
        return;
    }
    const diagram::Spot& spot = m_drawing.spots[*cursor];
    const QString text = diagram::figuresOf(shown, spot.part, m_style.colouring());
    setAccessibleDescription(text);
    const QPointF under(zoomed(spot.rect).center().x(), rectOf({spot.part.block}).bottom() - 14);
    QToolTip::showText(mapToGlobal(under.toPoint()), plainToolTip(text), this);
}

void DiagramView::pick(const diagram::Part& part) {
    const diagram::Contents contents = diagram::contentsOf(*m_row[m_index], part);
    if (!contents.tensors.empty())
        Q_EMIT picked(contents.tensors);
    else
        listAbsent(part, contents.absent);
}

// The Tensors page has no rows for what is not there.
void DiagramView::listAbsent(const diagram::Part& part, const std::vector<std::string>& names) {
    constexpr size_t mostListed = 2000;
    QStringList lines{names.empty() ? tr("No tensor of this is stored. A reference would give their names.")
                                    : counted(names.size(), "%1 tensor is missing:", "%1 tensors are missing:")};
    for (const std::string& name : names | std::views::take(mostListed))
        lines << displayText(name);
    if (names.size() > mostListed)
        lines << msg("and %1 more", names.size() - mostListed);

    auto* list = new QPlainTextEdit(lines.join('\n'));
    list->setObjectName("absentTensors");
    list->setAccessibleName(tr("Missing tensors"));
    list->setReadOnly(true);
    list->setFixedSize(80 * fontMetrics().averageCharWidth(),
                       static_cast<int>(std::min<qsizetype>(lines.size() + 2, 16)) * fontMetrics().lineSpacing());
    auto* popup = new QWidget(this, Qt::Popup);
    popup->setAttribute(Qt::WA_DeleteOnClose);
    auto* layout = new QVBoxLayout(popup);
    layout->setContentsMargins({});
    layout->addWidget(list);
    const QPoint corner = mapToGlobal(rectOf({part.block}).bottomLeft().toPoint());
    const QRect room = screen()->availableGeometry();
    popup->move(std::min(corner.x(), room.right() - list->width()),
                std::min(corner.y(), room.bottom() - list->height()));
    QToolTip::hideText();
    popup->show();
    list->setFocus();
}

void DiagramView::mouseMoveEvent(QMouseEvent* event) {
    moveCursorTo(spotUnder(event->position()));
}

void DiagramView::mouseReleaseEvent(QMouseEvent* event) {
    if (const Cursor spot = spotUnder(event->position()); spot && event->button() == Qt::LeftButton)
        pick(m_drawing.spots[*spot].part);
}

void DiagramView::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (key >= Qt::Key_Left && key <= Qt::Key_Down)
        moveCursorTo(spotAfter(key));
    else if (m_cursor && (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space))
        pick(m_drawing.spots[*m_cursor].part);
    else
        QWidget::keyPressEvent(event);
}

void DiagramView::focusInEvent(QFocusEvent* event) {
    if ((event->reason() == Qt::TabFocusReason || event->reason() == Qt::BacktabFocusReason) &&
        !m_drawing.spots.empty())
        moveCursorTo(0);
}

void DiagramView::focusOutEvent(QFocusEvent* event) {
    if (event->reason() != Qt::PopupFocusReason)
        moveCursorTo({});
}

void DiagramView::leaveEvent(QEvent* /*event*/) {
    moveCursorTo({});
}

} // namespace ws
