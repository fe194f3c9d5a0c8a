#include "ui/cast/cast_row_delegate.h"

#include "core/edit/encode/output_type.h"
#include "ui/cast/cast_rows_model.h"

#include <QCompleter>
#include <QLineEdit>
#include <QTimer>

namespace ws {

void fillTypeChoices(QComboBox& box, Format format) {
    box.addItem(msg("Automatic"), "keep");
    box.setItemData(0, msg("Avoids a second lossy encoding, and never adds precision that the data does not have"),
                    Qt::ToolTipRole);
    box.addItem(msg("As the target"), "target");
    for (const Type type : typesWithoutImportance(format))
        box.addItem(displayText(type->name), displayText(type->name));
}

CastRowDelegate::CastRowDelegate(ModelPtr target, QObject* parent)
    : CellDelegate(parent), m_target(std::move(target)) {}

QWidget* CastRowDelegate::createEditor(QWidget* parent, const QStyleOptionViewItem& /*option*/,
                                       const QModelIndex& index) const {
    // Qt makes this function const, though an editor's choices have to be signalled.
    auto* self = const_cast<CastRowDelegate*>(this);
    QWidget* editor = index.column() == CastRowsModel::OutputType
                          ? self->makeTypeEditor(parent, index.data(CastRowsModel::rowLengthRole).toULongLong())
                          : self->makeTargetEditor(parent);
    Q_EMIT self->editingChanged(true);
    return editor;
}

void CastRowDelegate::destroyEditor(QWidget* editor, const QModelIndex& index) const {
    CellDelegate::destroyEditor(editor, index);
    Q_EMIT const_cast<CastRowDelegate*>(this)->editingChanged(false);
}

void CastRowDelegate::finish(QWidget* editor) {
    Q_EMIT commitData(editor);
    Q_EMIT closeEditor(editor);
}

QWidget* CastRowDelegate::makeTypeEditor(QWidget* parent, uint64_t rowLength) {
    auto* box = new QComboBox(parent);
    fillTypeChoices(*box, m_target->format);
    for (int item = box->count(); item-- > 0;) {
        if (const Type type = findType(box->itemData(item).toString().toStdString()); type && !type->fitsRow(rowLength))
            box->removeItem(item);
    }
    connect(box, &QComboBox::activated, this, [this, box] { finish(box); });
    QTimer::singleShot(0, box, &QComboBox::showPopup);
    return box;
}

QWidget* CastRowDelegate::makeTargetEditor(QWidget* parent) {
    QStringList names;
    for (const TensorPtr& tensor : m_target->tensors)
        names << QString::fromStdString(tensor->name);
    auto* field = new QLineEdit(parent);
    field->setPlaceholderText(tr("Type a part of a name"));
    auto* completer = new QCompleter(names, field);
    completer->setFilterMode(Qt::MatchContains);
    field->setCompleter(completer);
    connect(completer, qOverload<const QString&>(&QCompleter::activated), field, [this, field](const QString& name) {
        field->setText(name);
        finish(field);
    });
    return field;
}

void CastRowDelegate::setEditorData(QWidget* editor, const QModelIndex& index) const {
    if (auto* box = qobject_cast<QComboBox*>(editor))
        box->setCurrentIndex(box->findData(index.data(Qt::EditRole)));
    else
        CellDelegate::setEditorData(editor, index);
}

void CastRowDelegate::setModelData(QWidget* editor, QAbstractItemModel* model, const QModelIndex& index) const {
    if (const auto* box = qobject_cast<QComboBox*>(editor))
        model->setData(index, box->currentData(), Qt::EditRole);
    else
        CellDelegate::setModelData(editor, model, index);
}

} // namespace ws
