#include "ui/widgets/cell_delegate.h"

#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/style/type_colours.h"
#include "ui/widgets/data_table.h"

#include <QPainter>

namespace ws {

QStandardItem* numberItem(const QString& text, const QVariant& exact) {
    auto* item = new QStandardItem(text);
    item->setData(exact, ExportRole);
    item->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    return item;
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    QStyleOptionViewItem cell = option;
    initStyleOption(&cell, index);
    const bool isSelected = cell.state.testFlag(QStyle::State_Selected);
    if (isSelected)
        painter->fillRect(cell.rect, ink(Ink::Selection));
    cell.state &= ~(QStyle::State_Selected | QStyle::State_MouseOver | QStyle::State_HasFocus);
    cell.features &= ~QStyleOptionViewItem::Alternate;
    if (!cell.features.testFlag(QStyleOptionViewItem::HasCheckIndicator))
        cell.rect.adjust(5, 0, -5, 0);

    if (index.data(ChoiceRole).toBool()) {
        icon("chevron", Ink::Muted).paint(painter, QRect(cell.rect.right() - 14, cell.rect.center().y() - 7, 16, 16));
        cell.rect.adjust(0, 0, -14, 0);
    }
    if (const auto type = index.data(TypeRole).value<Type>())
        cell.rect.adjust(qRound(paintTypeBadge(*painter, QRectF(cell.rect).adjusted(3, 0, 0, 0), type)) + 5, 0, 0, 0);
    if (const QVariant share = index.data(ShareRole); share.isValid()) {
        const int room = cell.rect.width() - cell.fontMetrics.horizontalAdvance("000.0 MiB") - 8;
        const QRectF track(cell.rect.left() + 3, cell.rect.center().y() - 1, std::max(room, 0), 4);
        painter->fillRect(track, ink(Ink::Line));
        painter->fillRect(QRectF(track.topLeft(), QSizeF(track.width() * share.toDouble(), track.height())),
                          ink(Ink::Muted));
    }
    if (const auto* table = qobject_cast<const DataTable*>(cell.widget); table && table->isNameColumn(index.column())) {
        const QStyle& style = *table->style();
        const int margins = 2 * (style.pixelMetric(QStyle::PM_FocusFrameHMargin, nullptr, table) + 1);
        const int room = style.subElementRect(QStyle::SE_ItemViewItemText, &cell, table).width() - margins;
        cell.text = elidedName(cell.text, cell.fontMetrics, room - 1);
    }
    cell.widget->style()->drawControl(QStyle::CE_ItemViewItem, &cell, painter, cell.widget);

    if (option.state.testFlag(QStyle::State_HasFocus) && option.state.testFlag(QStyle::State_KeyboardFocusChange))
        painter->fillRect(option.rect.adjusted(0, option.rect.height() - 1, 0, 0), ink(Ink::Accent));
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    return {QStyledItemDelegate::sizeHint(option, index).width() + 10, option.fontMetrics.height() + m_padding};
}

} // namespace ws
