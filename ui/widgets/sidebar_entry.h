#pragma once

#include <QMimeData>
#include <QStyleOptionViewItem>

/// What the open models and the library's voices have in common on screen.
namespace ws {

/// Paints an entry's highlight, and returns the box that it fills.
QRect paintEntryBox(QPainter& painter, const QStyleOptionViewItem& option);

/// Runs a drag of `data`, which it takes over, with `label` beside the pointer.
void dragAsCopy(QMimeData* data, const QString& label, QWidget& window);

} // namespace ws
