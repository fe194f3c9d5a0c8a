#pragma once

#include "core/codec/type.h"

#include <QStandardItem>
#include <QStyledItemDelegate>

Q_DECLARE_METATYPE(ws::Type)

namespace ws {

/// What a model can tell a DataTable about a cell, beyond Qt's roles.
enum CellRole : uint16_t {
    TypeRole = Qt::UserRole, ///< a Type, drawn as a badge before the text
    ShareRole,               ///< 0 to 1, drawn as a bar before the text
    ExportRole,              ///< the exact value, for the clipboard and CSV
    ChoiceRole               ///< true if the cell opens a list
};

/// A right-aligned cell, with what a copy of it holds if that is not `text`.
QStandardItem* numberItem(const QString& text, const QVariant& exact);

class CellDelegate : public QStyledItemDelegate {
public:
    /// `padding` is what a row is taller than its text.
    explicit CellDelegate(QObject* parent, int padding = 10) : QStyledItemDelegate(parent), m_padding(padding) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

private:
    int m_padding;
};

} // namespace ws
