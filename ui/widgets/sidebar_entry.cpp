#include "ui/widgets/sidebar_entry.h"

#include "ui/style/theme.h"

#include <QDrag>
#include <QPainter>
#include <QWidget>

namespace ws {
namespace {

QPixmap dragPicture(const QString& text, const QWidget& window) {
    const QString label = window.fontMetrics().elidedText(text, Qt::ElideMiddle, 260);
    const QRect box(0, 0, window.fontMetrics().horizontalAdvance(label) + 20, window.fontMetrics().height() + 10);
    QPixmap picture(box.size() * window.devicePixelRatio());
    picture.setDevicePixelRatio(window.devicePixelRatio());
    picture.fill(ink(Ink::Text));
    QPainter painter(&picture);
    painter.setPen(ink(Ink::Surface));
    painter.drawText(box, Qt::AlignCenter, label);
    return picture;
}

} // namespace

QRect paintEntryBox(QPainter& painter, const QStyleOptionViewItem& option) {
    const QRect box = option.rect.adjusted(6, 1, -6, -1);
    const bool isSelected = option.state.testFlag(QStyle::State_Selected);
    const bool showsFocus =
        option.state.testFlag(QStyle::State_HasFocus) && option.state.testFlag(QStyle::State_KeyboardFocusChange);
    if (isSelected || showsFocus || option.state.testFlag(QStyle::State_MouseOver)) {
        painter.setPen(showsFocus ? QPen(ink(Ink::Accent)) : QPen(Qt::NoPen));
        painter.setBrush(ink(isSelected ? Ink::Selection : Ink::Hover));
        painter.drawRoundedRect(box, 6, 6);
    }
    return box;
}

void dragAsCopy(QMimeData* data, const QString& label, QWidget& window) {
    auto* drag = new QDrag(&window);
    drag->setMimeData(data);
    drag->setPixmap(dragPicture(label, window));
    drag->setHotSpot({-14, -14});
    drag->exec(Qt::CopyAction);
}

} // namespace ws
