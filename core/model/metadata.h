#pragma once

#include "core/base/bytes.h"

#include <QString>

#include <memory>
#include <optional>
#include <vector>

namespace ws {

/// Numbered as GGUF numbers them.
enum class ValueType : uint8_t { U8, I8, U16, I16, U32, I32, F32, Bool, String, Array, U64, I64, F64 };

constexpr uint32_t valueTypeCount = 13;

/// "UINT32"
std::string_view valueTypeName(ValueType type);

/// 0 for strings and arrays.
size_t valueTypeWidth(ValueType type);

class Value;
using ValuePtr = std::shared_ptr<const Value>;

/// A metadata value with its exact bytes: one item, or an array of items of one type.
class Value {
public:
    ValueType itemType = ValueType::String;
    bool isArray = false;
    std::string bytes;            ///< numbers, little-endian, or all the strings end to end
    std::vector<uint32_t> ends;   ///< where each string ends in `bytes`
    std::vector<ValuePtr> arrays; ///< the items of an array of arrays

    static ValuePtr ofString(std::string_view text);
    static ValuePtr ofStrings(const std::vector<std::string>& texts);

    template <typename Number>
    static ValuePtr ofNumber(ValueType type, Number number) {
        auto value = std::make_shared<Value>();
        value->itemType = type;
        appendNumber(value->bytes, number);
        return value;
    }

    static ValuePtr ofFlag(bool flag) { return ofNumber(ValueType::Bool, static_cast<uint8_t>(flag)); }

    /// An array, whose items are stored as `Number`s.
    template <typename Number, typename Numbers>
    static ValuePtr ofNumbers(ValueType type, const Numbers& numbers) {
        auto value = std::make_shared<Value>();
        value->itemType = type;
        value->isArray = true;
        for (const auto number : numbers)
            appendNumber(value->bytes, static_cast<Number>(number));
        return value;
    }

    size_t size() const;

    /// Empty unless the items are strings.
    std::string_view string(size_t index = 0) const;

    /// An item of an integer type that is not negative.
    std::optional<uint64_t> count(size_t index = 0) const;

    /// A number or a boolean in its shortest exact spelling, the same in every locale.
    std::string numberText(size_t index = 0) const;

    /// "UINT32" or "STRING[128256]"
    QString typeText() const;

    /// One escaped line of about `length` characters at most.
    QString preview(qsizetype length) const;

    /// One item in full, escaped.
    QString itemText(size_t index) const;
};

/// Whether `other`, which may be null or shorter, has the same item at `index`.
bool isSameItem(const Value& array, const Value* other, size_t index);

/// Keys and values in file order. A damaged file may repeat a key; lookups find the first.
class Metadata {
public:
    struct Entry {
        std::string key;
        ValuePtr value;
    };

    std::vector<Entry> entries;

    const Value* find(std::string_view key) const;

    /// Empty when the key is absent or no single string.
    std::string_view string(std::string_view key) const;

    /// A count, also where it is spelled as a string, which is all that safetensors has.
    std::optional<uint64_t> count(std::string_view key) const;

    /// Replaces the value in place, or appends the key.
    void set(std::string_view key, ValuePtr value);
    void setString(std::string_view key, std::string_view text) { set(key, Value::ofString(text)); }
    void remove(std::string_view key);
};

} // namespace ws
