#include "ui/pages/editors/key_dialog.h"

#include "core/edit/keys/key_edits.h"
#include "core/edit/keys/known_keys.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

#include <QCompleter>

namespace ws {

KeyDialog::KeyDialog(QWidget* parent, Document& document, std::optional<std::string> key)
    : ChangeDialog(parent, document, key ? tr("Edit key") : tr("Add key")),
      m_oldKey(std::move(key)),
      m_name(textField(tr("Key"))) {
    m_name->setObjectName("keyName");
    m_name->setParent(this);
    m_name->setVisible(!m_oldKey);
    m_types->setObjectName("keyType");
    fillTypes();
    if (m_oldKey)
        form().addRow(tr("Key"), wrappingLabel(displayText(*m_oldKey)));
    else
        form().addRow(tr("&Key"), m_name);
    form().addRow(tr("&Type"), m_types);
    form().addRow(tr("&Value"), m_value);

    const Value* old = m_oldKey ? model().metadata().find(*m_oldKey) : nullptr;
    m_oldText = old ? spellValue(*old) : "";
    m_types->setCurrentText((old ? KeyType::of(*old) : KeyType()).name());
    m_value->present(this->key(), type(), m_oldText);
    if (!old && model().format == Format::Gguf) {
        auto* completer = new QCompleter(absentKnownKeys(model().metadata()), this);
        completer->setFilterMode(Qt::MatchContains);
        m_name->setCompleter(completer);
        m_name->setPlaceholderText(tr("Type a part of the name, such as \"rope\""));
    }
    connect(m_name, &QLineEdit::textChanged, this, &KeyDialog::followName);
    connect(m_types, &QComboBox::currentIndexChanged, this, &KeyDialog::followType);
    connect(m_value, &ValueField::edited, this, &KeyDialog::review);
    (old ? static_cast<QWidget*>(m_value) : m_name)->setFocus();
}

bool KeyDialog::canEdit(const Value& value) {
    constexpr size_t mostItems = 4096;
    if (value.size() > mostItems || value.bytes.size() > TextEditor::mostBytes)
        return false;
    const auto again = attempt([&] { return parseValue({}, KeyType::of(value), spellValue(value)); });
    return again && (!value.isArray || isSameValue(again->get(), &value));
}

void KeyDialog::fillTypes() {
    using enum ValueType;
    for (const bool isArray : {false, true}) {
        for (const ValueType item : {String, Bool, U8, I8, U16, I16, U32, I32, U64, I64, F32, F64})
            m_types->addItem(KeyType{item, isArray}.name());
    }
    m_types->setEnabled(model().format == Format::Gguf);
}

std::string KeyDialog::key() const {
    return m_oldKey.value_or(m_name->text().trimmed().toStdString());
}

KeyType KeyDialog::type() const {
    return KeyType::named(m_types->currentText().toStdString()).value_or(KeyType());
}

void KeyDialog::followName() {
    if (const KnownKey* known = knownKey(key()); known && m_types->isEnabled()) {
        const QSignalBlocker once(m_types);
        m_types->setCurrentText(known->type.name());
    }
    followType();
}

void KeyDialog::followType() {
    const bool hadLines = m_value->hasLines();
    m_value->present(key(), type(), attempt([this] { return m_value->text(); }).value_or(""));
    review();
    if (hadLines != m_value->hasLines()) {
        layout()->activate();
        resize(width(), sizeHint().height());
    }
}

ChangeDialog::Proposal KeyDialog::propose() const {
    const std::string name = key();
    const std::string text = m_value->text();
    const Value* old = model().metadata().find(name);
    if (old && !m_oldKey)
        fail("The model has %1 already. Edit it in the table.", name);
    if ((name.empty() && !m_oldKey) || (text.empty() && (!old || type() != KeyType())))
        return {nullptr, m_value->remark()};
    // A NaN or a boolean may have bits that its text does not show.
    const bool isUntouched = old && KeyType::of(*old) == type() && text == m_oldText;
    const ValuePtr value = isUntouched ? std::make_shared<Value>(*old) : parseValue(name, type(), text);
    verifyKey(model().format, name, *value);

    Proposal proposal{[name, value](Draft& draft) { setKey(draft, name, value); }, m_value->remark()};
    if (const Value* tokens = model().metadata().find(keys::tokens); tokens && holdsTokenId(name) && value->count()) {
        proposal.remark =
            msg("Token %1 is %2.", value->numberText(), meaningOf(model().metadata(), name, value->count()));
        proposal.isDoubtful = value->count() >= tokens->size();
    }
    return proposal;
}

bool KeyDialog::holdsUnsavedText() const {
    return m_value->hasLines() && m_value->text() != m_oldText;
}

} // namespace ws
