#pragma once

#include "ui/pages/editors/change_dialog.h"
#include "ui/pages/editors/value_field.h"

namespace ws {

/// Adds a key, or changes the type and value of one.
class KeyDialog : public ChangeDialog {
    Q_OBJECT

public:
    /// Without a key, it asks for a new one.
    KeyDialog(QWidget* parent, Document& document, std::optional<std::string> key);

    /// Whether the value can be shown as text and read back, whole and exactly.
    static bool canEdit(const Value& value);

    std::string key() const;

protected:
    Proposal propose() const override;
    bool holdsUnsavedText() const override;

private:
    void fillTypes();
    void followName();
    void followType();
    KeyType type() const;

    std::optional<std::string> m_oldKey;
    std::string m_oldText;
    QLineEdit* m_name;
    QComboBox* m_types = new QComboBox;
    ValueField* m_value = new ValueField(ValueField::Scope::Key);
};

} // namespace ws
