#include "ui/shell/drop_overlay.h"

#include "ui/style/theme.h"

#include <QPainter>

namespace ws {
namespace {

constexpr int heightOfTitle = 88;

QColor withAlpha(QColor colour, float alpha) {
    colour.setAlphaF(alpha);
    return colour;
}

} // namespace

DropOverlay::DropOverlay(QWidget* parent) : QWidget(parent) {
    setObjectName("dropOverlay");
    setAttribute(Qt::WA_TransparentForMouseEvents);
    hide();
}

QRect DropOverlay::roomForRows(const Zone& zone) {
    // The names start at the very edge of the page.
    return zone.rect.adjusted(-4, 24, -13, -heightOfTitle);
}

void DropOverlay::present(Picture picture) {
    const bool isSame = isVisible() && picture.active == m_picture.active && picture.dimmed == m_picture.dimmed &&
                        picture.tag == m_picture.tag;
    m_picture = std::move(picture);
    if (isSame)
        return;
    setGeometry(parentWidget()->rect());
    raise();
    show();
    update();
}

void DropOverlay::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setClipRegion(QRegion(rect()) - m_picture.window);
    painter.fillRect(m_picture.dimmed, withAlpha(ink(Ink::Window), 0.93F));
    for (const Zone& zone : m_picture.zones)
        paintZone(painter, zone);
    painter.setClipping(false);
    if (!m_picture.tag.isEmpty())
        paintTarget(painter);
}

void DropOverlay::paintZone(QPainter& painter, const Zone& zone) const {
    const bool isActive = zone.rect == m_picture.active;
    const QRect box = zone.rect.adjusted(10, 10, -10, -10);
    painter.setPen(QPen(ink(isActive ? Ink::Accent : Ink::Border), 2, isActive ? Qt::SolidLine : Qt::DashLine));
    painter.setBrush(ink(isActive ? Ink::Selection : Ink::Surface));
    painter.drawRoundedRect(box, 14, 14);

    const bool hasWindow = zone.rect.intersects(m_picture.window);
    const int middle = hasWindow ? zone.rect.bottom() - heightOfTitle + 22 : box.center().y();
    if (!hasWindow)
        icon(zone.icon, isActive ? Ink::Accent : Ink::Muted)
            .paint(&painter, QRect(box.center().x() - 22, middle - 62, 44, 44));
    const QRect text(box.left() + 12, middle - 8, box.width() - 24, box.height() / 2);
    constexpr int centred = Qt::AlignHCenter | Qt::AlignTop | Qt::TextWordWrap;
    QRect used;
    painter.setFont(scaledFont(box.width() > 300 ? 1.45 : 1.1, QFont::DemiBold));
    painter.setPen(ink(Ink::Text));
    painter.drawText(text, centred, zone.title, &used);
    painter.setFont(font());
    painter.setPen(ink(Ink::Muted));
    painter.drawText(text.adjusted(0, used.height() + 4, 0, 0), centred, zone.caption);
}

void DropOverlay::paintTarget(QPainter& painter) const {
    const QRect& target = m_picture.active;
    painter.setPen(QPen(ink(Ink::Accent), 2));
    painter.setBrush(withAlpha(ink(Ink::Accent), 0.12F));
    painter.drawRoundedRect(target.adjusted(2, 1, -2, -1), 5, 5);

    QRect tag = fontMetrics().boundingRect(m_picture.tag).adjusted(-10, -4, 10, 4);
    tag.moveBottomLeft(target.topLeft() + QPoint(8, -2));
    painter.setBrush(ink(Ink::Accent));
    painter.drawRoundedRect(tag, 5, 5);
    painter.setPen(ink(Ink::OnAccent));
    painter.drawText(tag, Qt::AlignCenter, m_picture.tag);
}

} // namespace ws
