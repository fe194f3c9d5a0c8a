#include "ui/pages/editors/setting_dialog.h"

#include "core/edit/keys/config_edits.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

namespace ws {

SettingDialog::SettingDialog(QWidget* parent, Document& document, const QString& file, std::string keyPath,
                             std::string json)
    : ChangeDialog(parent, document, keyPath.empty() ? tr("Add setting") : tr("Edit setting")),
      m_oldPath(std::move(keyPath)),
      m_oldJson(std::move(json)),
      m_path(textField(tr("Key"), tr("Such as use_cache, or text_config.use_cache"))) {
    const bool isNew = m_oldPath.empty();
    m_files->setObjectName("settingFile");
    m_files->addItems(usualConfigFiles());
    m_files->setCurrentText(file);
    m_files->setVisible(isNew);
    m_path->setObjectName("settingKey");
    m_path->setParent(this);
    m_path->setVisible(isNew);
    if (isNew) {
        form().addRow(tr("&File"), m_files);
        form().addRow(tr("&Key"), m_path);
    } else {
        form().addRow(tr("File"), wrappingLabel(file));
        form().addRow(tr("Key"), wrappingLabel(displayText(m_oldPath)));
    }
    form().addRow(tr("&Value"), m_value);
    m_value->setObjectName("settingValue");
    m_value->leaveEnterToDialog();
    m_value->setBytes(m_oldJson);
    m_value->selectAll();
    connect(m_path, &QLineEdit::textChanged, this, &SettingDialog::review);
    connect(m_value, &QPlainTextEdit::textChanged, this, &SettingDialog::review);
    (isNew ? static_cast<QWidget*>(m_path) : m_value)->setFocus();
}

std::string SettingDialog::keyPath() const {
    return m_oldPath.empty() ? m_path->text().trimmed().toStdString() : m_oldPath;
}

ChangeDialog::Proposal SettingDialog::propose() const {
    const QString remark =
        tr("The value is JSON: 4096, true, null, \"text\" or [1, 2]. Shift+Enter starts a new line.");
    const std::string json = m_value->bytes();
    if (!json.empty())
        parseConfigValue(json);
    if (json.empty() || keyPath().empty())
        return {nullptr, remark};
    return {[file = file(), path = keyPath(), json](Draft& draft) { setConfigValue(draft, file, path, json); }, remark};
}

bool SettingDialog::holdsUnsavedText() const {
    const std::string json = m_value->bytes();
    return json != m_oldJson && json.contains('\n');
}

} // namespace ws
