#pragma once

#include "core/edit/tensors/rename.h"
#include "ui/editing/edit_dialog.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/rows_model.h"

#include <QCheckBox>

namespace ws {

/// Renames one tensor by typing its name, or many by a pattern, and lists the old and new names.
class RenameDialog : public EditDialog {
    Q_OBJECT

public:
    RenameDialog(ModelPtr model, std::vector<std::string> selection, bool isByPattern, QWidget* parent);

private:
    QLayout* makePatternForm();
    QWidget* makePreview();
    void preview();

    std::vector<std::string> m_selection;
    bool m_isByPattern;
    std::vector<Renaming> m_renamings;
    QLineEdit* m_find = nullptr;
    QLineEdit* m_replacement = textField(tr("New name"));
    QCheckBox* m_isRegex = nullptr;
    QCheckBox* m_onlySelected = nullptr;
    RowsModel* m_rows = new RowsModel({{tr("Name")}, {tr("New name")}}, this);
    DataTable* m_table = nullptr;
};

} // namespace ws
