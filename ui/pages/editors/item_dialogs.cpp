#include "ui/pages/editors/item_dialogs.h"

#include "core/edit/keys/key_edits.h"
#include "core/edit/keys/known_keys.h"
#include "core/edit/keys/token_edits.h"
#include "ui/style/plain_text.h"

namespace ws {

ItemDialog::ItemDialog(QWidget* parent, Document& document, std::string key, const Value& array, size_t index)
    : ChangeDialog(parent, document, tr("Edit item")), m_key(std::move(key)), m_type(array.itemType), m_index(index) {
    form().addRow(tr("Item"), wrappingLabel(msg("%1[%2]", m_key, std::to_string(index))));
    form().addRow(tr("&Value"), m_value);
    m_value->present(m_key, {m_type},
                     m_type == ValueType::String ? std::string(array.string(index)) : array.numberText(index));
    m_value->setFocus();
    connect(m_value, &ValueField::edited, this, &ItemDialog::review);
}

ChangeDialog::Proposal ItemDialog::propose() const {
    const std::string text = m_value->text();
    parseValue(m_key, {m_type}, text);
    return {[key = m_key, index = m_index, text](Draft& draft) { setItem(draft, key, index, text); },
            m_value->remark()};
}

TokenDialog::TokenDialog(QWidget* parent, Document& document, const Tokenizer& tokenizer, size_t id)
    : ChangeDialog(parent, document, tr("Edit token %1").arg(id)), m_id(id) {
    if (tokenizer.isByteLevel || tokenizer.kind == "SentencePiece")
        m_spaceRemark = tr("Normal tokens spell a space as %1.").arg(tokenizer.isByteLevel ? "Ġ" : "▁");
    form().addRow(tr("Te&xt"), m_text);
    m_text->present(keys::tokens, {}, tokenizer.tokens->string(id));
    m_text->setFocus();
    connect(m_text, &ValueField::edited, this, &TokenDialog::review);
    if (const std::optional<uint64_t> type = tokenizer.typeOf(id)) {
        m_type = new ValueField(ValueField::Scope::Item);
        form().addRow(tr("&Type"), m_type);
        m_type->present(keys::tokenTypes, {ValueType::I32}, std::to_string(*type));
    }
}

ChangeDialog::Proposal TokenDialog::propose() const {
    std::optional<uint32_t> type;
    if (m_type)
        type = QByteArray::fromStdString(m_type->text()).toUInt();
    return {[id = m_id, text = m_text->text(), type](Draft& draft) { setToken(draft, id, text, type); },
            (m_spaceRemark + ' ' + m_text->remark()).trimmed()};
}

} // namespace ws
