#pragma once

#include "core/edit/keys/value_text.h"
#include "core/model/model.h"
#include "ui/pages/editors/text_editor.h"

#include <QComboBox>
#include <QLineEdit>

namespace ws {

/// What a number means under its key: an enumeration's name, or the token that an id stands for. Often nothing.
QString meaningOf(const Metadata& metadata, std::string_view key, std::optional<uint64_t> number);

/// The control that suits a value: a list for an enumeration or a boolean, a line for a number, and lines for text
/// and arrays.
class ValueField : public QWidget {
    Q_OBJECT

public:
    /// An item of an array is one line with escapes, even if it is text.
    enum class Scope : uint8_t { Key, Item };

    explicit ValueField(Scope scope);

    /// Shows `text`, which parseValue() reads, in the control for this key and type.
    void present(std::string_view key, KeyType type, std::string_view text);

    /// Throws if an escape is wrong.
    std::string text() const;

    bool hasLines() const { return focusProxy() == m_lines; }
    QString remark() const;

Q_SIGNALS:
    void edited();

private:
    void fillChoices(std::string_view key, KeyType type, const QString& text);

    Scope m_scope;
    KeyType m_type;
    QLineEdit* m_line;
    QComboBox* m_choices = new QComboBox;
    TextEditor* m_lines = new TextEditor(tr("Value"));
};

} // namespace ws
