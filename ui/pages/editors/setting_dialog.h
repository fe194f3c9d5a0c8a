#pragma once

#include "ui/pages/editors/change_dialog.h"
#include "ui/pages/editors/text_editor.h"

#include <QComboBox>
#include <QLineEdit>

namespace ws {

/// Adds or changes a setting in one of a folder's JSON files.
class SettingDialog : public ChangeDialog {
    Q_OBJECT

public:
    /// With an empty `keyPath` it asks for a new setting, and suggests `file` for it.
    SettingDialog(QWidget* parent, Document& document, const QString& file, std::string keyPath = {},
                  std::string json = {});

    QString file() const { return m_files->currentText(); }
    std::string keyPath() const;

protected:
    Proposal propose() const override;
    bool holdsUnsavedText() const override;

private:
    std::string m_oldPath;
    std::string m_oldJson;
    QComboBox* m_files = new QComboBox(this);
    QLineEdit* m_path;
    TextEditor* m_value = new TextEditor(tr("Value"));
};

} // namespace ws
