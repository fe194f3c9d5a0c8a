#pragma once

#include "core/tokenizer/tokenizer.h"
#include "ui/pages/editors/change_dialog.h"
#include "ui/pages/editors/value_field.h"

namespace ws {

/// Changes one item of an array.
class ItemDialog : public ChangeDialog {
    Q_OBJECT

public:
    ItemDialog(QWidget* parent, Document& document, std::string key, const Value& array, size_t index);

protected:
    Proposal propose() const override;

private:
    std::string m_key;
    ValueType m_type;
    size_t m_index;
    ValueField* m_value = new ValueField(ValueField::Scope::Item);
};

/// Changes the text and type of a GGUF's token.
class TokenDialog : public ChangeDialog {
    Q_OBJECT

public:
    TokenDialog(QWidget* parent, Document& document, const Tokenizer& tokenizer, size_t id);

protected:
    Proposal propose() const override;

private:
    size_t m_id;
    ValueField* m_text = new ValueField(ValueField::Scope::Item);
    ValueField* m_type = nullptr;
    QString m_spaceRemark;
};

} // namespace ws
