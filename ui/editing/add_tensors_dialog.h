#pragma once

#include "core/edit/tensors/add_remove.h"
#include "ui/editing/edit_dialog.h"
#include "ui/widgets/rows_model.h"

#include <map>

namespace ws {

/// Chooses tensors of another model, and the names that they get.
class AddTensorsDialog : public EditDialog {
    Q_OBJECT

public:
    AddTensorsDialog(ModelPtr model, ModelPtr other, QWidget* parent);

private:
    enum Column : uint8_t { Source, NewName, TypeColumn, ShapeColumn, Size };

    QVariant cell(size_t position, int column, int role) const;
    void change(size_t position, int role, const QVariant& value);
    void filter(const QString& text);
    void preview();

    ModelPtr m_other;
    std::vector<size_t> m_shown;            ///< positions in the other model
    std::map<size_t, std::string> m_chosen; ///< with their new names
    RowsModel* m_rows = new RowsModel(
        {{tr("Tensor")}, {tr("Add as")}, {tr("Type")}, {tr("Shape")}, {tr("Size"), Qt::AlignRight}}, this);
};

} // namespace ws
