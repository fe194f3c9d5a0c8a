#pragma once

#include "core/model/model.h"
#include "ui/widgets/data_table.h"

#include <QComboBox>

namespace ws {

/// The labels and values of the type choices for a format: keep, target, and each type that can be written.
void fillTypeChoices(QComboBox& box, Format format);

/// Edits a row's target with completion over the model's names, and its type from a list.
class CastRowDelegate : public CellDelegate {
    Q_OBJECT

public:
    CastRowDelegate(ModelPtr target, QObject* parent);

    QWidget* createEditor(QWidget* parent, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    void destroyEditor(QWidget* editor, const QModelIndex& index) const override;
    void setEditorData(QWidget* editor, const QModelIndex& index) const override;
    void setModelData(QWidget* editor, QAbstractItemModel* model, const QModelIndex& index) const override;

Q_SIGNALS:
    void editingChanged(bool isEditing);

private:
    QWidget* makeTypeEditor(QWidget* parent, uint64_t rowLength);
    QWidget* makeTargetEditor(QWidget* parent);
    void finish(QWidget* editor);

    ModelPtr m_target;
};

} // namespace ws
