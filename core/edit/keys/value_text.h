#pragma once

#include "core/model/metadata.h"

/// Metadata values from the text that people type. Nothing here depends on the locale.
namespace ws {

struct KeyType {
    ValueType item = ValueType::String;
    bool isArray = false;

    static KeyType of(const Value& value) { return {value.itemType, value.isArray}; }

    /// From "u32", "UINT32", "str", "i32[]" and the like.
    static std::optional<KeyType> named(std::string_view name);

    /// "UINT32" or "INT32[]"
    QString name() const;

    bool operator==(const KeyType&) const = default;
};

/// "a whole number from 0 to 255"
QString rangeOf(ValueType type);

/// A string is taken as it is, and an array is a JSON list. An enumeration of `key` can be given by name. An error
/// names the key, the text and the range.
ValuePtr parseValue(std::string_view key, KeyType type, std::string_view text);

/// The type that `text` looks like.
KeyType inferType(std::string_view text);

/// What parseValue() reads back. Strings in an array survive only if they are UTF-8.
std::string spellValue(const Value& value);

/// A copy of `array` with another item at `index`.
ValuePtr withItem(const Value& array, size_t index, const Value& item);

/// Whether type and bytes are the same. Either may be null.
bool isSameValue(const Value* one, const Value* other);

} // namespace ws
