#include "core/architectures/outline_row.h"

#include "core/base/error.h"

namespace ws {

uint64_t LayerSettings::count(std::string_view key, uint64_t otherwise) const {
    const Value* value = m_keys.find(m_prefix + std::string(key));
    const size_t index = value && value->isArray ? layer : 0;
    if (!value || index >= value->size())
        return otherwise;
    if (value->itemType == ValueType::Bool)
        return value->numberText(index) == "true" ? 1 : 0;
    const uint64_t count = value->count(index).value_or(otherwise);
    if (count > 1U << 30U)
        fail("%1 declares a %2 of %3, which no model has.", m_label, key, count);
    return count;
}

uint64_t LayerSettings::needed(std::string_view key, uint64_t otherwise) const {
    const uint64_t found = count(key, otherwise);
    if (found == 0)
        fail("%1 does not give its %2.", m_label, key);
    return found;
}

uint64_t LayerSettings::tokens() const {
    const Value* tokens = m_keys.find("tokenizer.ggml.tokens");
    return needed("vocab_size", tokens ? tokens->size() : 0);
}

} // namespace ws
