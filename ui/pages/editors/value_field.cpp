#include "ui/pages/editors/value_field.h"

#include "core/edit/keys/editable_text.h"
#include "core/edit/keys/known_keys.h"
#include "ui/widgets/controls.h"

#include <QLabel>

namespace ws {

QString meaningOf(const Metadata& metadata, std::string_view key, std::optional<uint64_t> number) {
    const Value* tokens = holdsTokenId(key) ? metadata.find(keys::tokens) : nullptr;
    if (!tokens || !number)
        return displayText(choiceName(key, number));
    return *number < tokens->size() ? '"' + escapedLine(tokens->string(*number)) + '"'
                                    : msg("outside the vocabulary of %1 tokens", tokens->size());
}

ValueField::ValueField(Scope scope) : m_scope(scope), m_line(textField(tr("Value"))) {
    m_line->setObjectName("value");
    m_line->setMaxLength(std::numeric_limits<int>::max());
    m_lines->leaveEnterToDialog();
    m_choices->setObjectName("choices");
    m_choices->setAccessibleName(tr("Value"));
    connect(m_line, &QLineEdit::textChanged, this, &ValueField::edited);
    connect(m_choices, &QComboBox::currentIndexChanged, this, &ValueField::edited);
    connect(m_lines, &QPlainTextEdit::textChanged, this, &ValueField::edited);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    for (QWidget* control : std::initializer_list<QWidget*>{m_line, m_choices, m_lines})
        rows->addWidget(control);
}

void ValueField::fillChoices(std::string_view key, KeyType type, const QString& text) {
    m_choices->clear();
    if (type.isArray || type.item == ValueType::String)
        return;
    if (type.item == ValueType::Bool) {
        for (const char* word : {"false", "true"})
            m_choices->addItem(word, word);
        m_choices->setCurrentIndex(text == "true" || text == "1" ? 1 : 0);
        return;
    }
    for (const Choice& choice : choicesOf(key))
        m_choices->addItem(msg("%1 (%2)", choice.name, choice.number), QString::number(choice.number));
    if (m_choices->count() == 0 || text.isEmpty())
        return;
    if (m_choices->findData(text) < 0)
        m_choices->addItem(text, text);
    m_choices->setCurrentIndex(m_choices->findData(text));
}

void ValueField::present(std::string_view key, KeyType type, std::string_view text) {
    const QSignalBlocker untilDone(this);
    m_type = type;
    fillChoices(key, type, escapedLine(text));
    QWidget* chosen = m_line;
    if (m_choices->count() > 0) {
        chosen = m_choices;
    } else if (type.isArray || (type.item == ValueType::String && m_scope == Scope::Key)) {
        chosen = m_lines;
        m_lines->setBytes(text);
        m_lines->moveCursor(QTextCursor::End);
    } else {
        m_line->setText(escapedLine(text));
        m_line->selectAll();
    }
    setFocusProxy(chosen);
    // A label's shortcut does not follow a focus proxy.
    for (QLabel* label : window()->findChildren<QLabel*>()) {
        if (isAncestorOf(label->buddy()))
            label->setBuddy(chosen);
    }
    for (QWidget* control : std::initializer_list<QWidget*>{m_line, m_choices, m_lines})
        control->setVisible(control == chosen);
    setSizePolicy(QSizePolicy::Expanding, hasLines() ? QSizePolicy::Expanding : QSizePolicy::Fixed);
}

std::string ValueField::text() const {
    if (hasLines())
        return m_lines->bytes();
    return unescapedLine(focusProxy() == m_line ? m_line->text() : m_choices->currentData().toString());
}

QString ValueField::remark() const {
    if (m_type.isArray)
        return tr("A JSON list, in which each item is %1.").arg(rangeOf(m_type.item));
    if (hasLines())
        return tr("Shift+Enter starts a new line. %1").arg(m_lines->remark()).trimmed();
    if (m_type.item == ValueType::String)
        return tr(R"(Write \n for a line break, \xFF for any byte and \\ for a backslash.)");
    return focusProxy() == m_line ? msg("%1 takes %2.", m_type.name(), rangeOf(m_type.item)) : QString();
}

} // namespace ws
