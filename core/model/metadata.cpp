#include "core/model/metadata.h"

#include "core/base/parse_number.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace ws {
namespace {

template <typename Number>
std::string spell(const char* bytes) {
    const auto number = load<Number>(bytes);
    if constexpr (std::is_floating_point_v<Number>) {
        if (!std::isfinite(number))
            return std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    }
    std::array<char, 32> text{};
    if constexpr (std::is_floating_point_v<Number>) {
        // "100000" reads better than "1e+05", though it is longer.
        if (std::abs(number) >= 1 && std::abs(number) < 16'000'000)
            return {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr};
    }
    return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

std::string spellBool(const char* bytes) {
    return *bytes != 0 ? "true" : "false";
}

struct ValueTypeInfo {
    std::string_view name;
    size_t width = 0;
    bool isInteger = false;
    std::string (*spell)(const char*) = nullptr;
};

constexpr std::array<ValueTypeInfo, valueTypeCount> valueTypes{{
    {"UINT8", 1, true, spell<uint8_t>},
    {"INT8", 1, true, spell<int8_t>},
    {"UINT16", 2, true, spell<uint16_t>},
    {"INT16", 2, true, spell<int16_t>},
    {"UINT32", 4, true, spell<uint32_t>},
    {"INT32", 4, true, spell<int32_t>},
    {"FLOAT32", 4, false, spell<float>},
    {"BOOL", 1, false, spellBool},
    {"STRING"},
    {"ARRAY"},
    {"UINT64", 8, true, spell<uint64_t>},
    {"INT64", 8, true, spell<int64_t>},
    {"FLOAT64", 8, false, spell<double>},
}};

const ValueTypeInfo& infoOf(ValueType type) {
    return valueTypes[static_cast<size_t>(type)];
}

} // namespace

std::string_view valueTypeName(ValueType type) {
    return infoOf(type).name;
}

size_t valueTypeWidth(ValueType type) {
    return infoOf(type).width;
}

ValuePtr Value::ofString(std::string_view text) {
    auto value = std::make_shared<Value>();
    value->bytes = text;
    value->ends = {static_cast<uint32_t>(text.size())};
    return value;
}

ValuePtr Value::ofStrings(const std::vector<std::string>& texts) {
    auto value = std::make_shared<Value>();
    value->isArray = true;
    for (const std::string& text : texts) {
        value->bytes += text;
        value->ends.push_back(static_cast<uint32_t>(value->bytes.size()));
    }
    return value;
}

size_t Value::size() const {
    const size_t width = valueTypeWidth(itemType);
    return width > 0 ? bytes.size() / width : ends.size() + arrays.size();
}

std::string_view Value::string(size_t index) const {
    if (index >= ends.size())
        return {};
    const size_t begin = index == 0 ? 0 : ends[index - 1];
    return std::string_view(bytes).substr(begin, ends[index] - begin);
}

std::optional<uint64_t> Value::count(size_t index) const {
    return infoOf(itemType).isInteger ? parseNumber<uint64_t>(numberText(index)) : std::nullopt;
}

std::string Value::numberText(size_t index) const {
    const ValueTypeInfo& type = infoOf(itemType);
    return type.spell && index < size() ? type.spell(&bytes[index * type.width]) : std::string();
}

QString Value::typeText() const {
    const QString name = displayText(valueTypeName(itemType));
    return isArray ? QString("%1[%2]").arg(name).arg(size()) : name;
}

QString Value::preview(qsizetype length) const {
    QString text;
    for (size_t index = 0; index < size() && text.size() <= length; ++index) {
        if (index > 0)
            text += ", ";
        if (itemType != ValueType::String) {
            text += itemType == ValueType::Array ? arrays[index]->preview(length) : itemText(index);
            continue;
        }
        QString item = displayText(string(index).substr(0, 4 * static_cast<size_t>(length) + 8));
        text += isArray ? '"' + item.replace('"', "\\\"") + '"' : item;
    }
    if (text.size() > length)
        text = text.left(length) + "…";
    return isArray ? '[' + text + ']' : text;
}

QString Value::itemText(size_t index) const {
    if (itemType == ValueType::Array)
        return arrays[index]->preview(1000);
    return displayText(itemType == ValueType::String ? std::string(string(index)) : numberText(index));
}

const Value* Metadata::find(std::string_view key) const {
    const auto entry = std::ranges::find(entries, key, &Entry::key);
    return entry == entries.end() ? nullptr : entry->value.get();
}

std::string_view Metadata::string(std::string_view key) const {
    const Value* value = find(key);
    return value && !value->isArray ? value->string() : std::string_view();
}

std::optional<uint64_t> Metadata::count(std::string_view key) const {
    const Value* value = find(key);
    if (!value || value->isArray)
        return std::nullopt;
    return value->itemType == ValueType::String ? parseNumber<uint64_t>(value->string()) : value->count();
}

void Metadata::set(std::string_view key, ValuePtr value) {
    const auto entry = std::ranges::find(entries, key, &Entry::key);
    if (entry == entries.end())
        entries.push_back({std::string(key), std::move(value)});
    else
        entry->value = std::move(value);
}

void Metadata::remove(std::string_view key) {
    std::erase_if(entries, [&](const Entry& entry) { return entry.key == key; });
}

bool isSameItem(const Value& array, const Value* other, size_t index) {
    if (!other || other->itemType != array.itemType || index >= other->size() || index >= array.size())
        return false;
    const size_t width = valueTypeWidth(array.itemType);
    return width == 0 ? array.string(index) == other->string(index)
                      : array.bytes.compare(index * width, width, other->bytes, index * width, width) == 0;
}

} // namespace ws
