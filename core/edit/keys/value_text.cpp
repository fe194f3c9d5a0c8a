#include "core/edit/keys/value_text.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "core/base/limits.h"
#include "core/base/parse_number.h"
#include "core/edit/keys/known_keys.h"

#include <array>
#include <limits>

namespace ws {
namespace {

std::string lowered(std::string_view text) {
    return QByteArrayView(text).toByteArray().toLower().toStdString();
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

template <typename Number>
bool appendParsed(std::string& bytes, std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    const std::optional<Number> number = parseNumber<Number>(text);
    if (number)
        appendNumber(bytes, *number);
    return number.has_value();
}

bool appendBool(std::string& bytes, std::string_view text) {
    const bool isTrue = hasWord("true yes on 1", lowered(text));
    if (!isTrue && !hasWord("false no off 0", lowered(text)))
        return false;
    appendNumber<uint8_t>(bytes, isTrue ? 1 : 0);
    return true;
}

template <typename Number>
QString numberRange() {
    using Limits = std::numeric_limits<Number>;
    if constexpr (std::is_floating_point_v<Number>) {
        return msg("a number such as 0.5 or 1e-5, which is 0 or from %1 to %2 in size",
                   QString::number(static_cast<double>(Limits::denorm_min()), 'g', 2),
                   QString::number(static_cast<double>(Limits::max()), 'g', 2));
    } else {
        return msg("a whole number from %1 to %2", std::to_string(Limits::min()), std::to_string(Limits::max()));
    }
}

struct Syntax {
    std::string_view shortNames;
    bool (*append)(std::string& bytes, std::string_view text) = nullptr;
    QString (*range)() = nullptr;
};

template <typename Number>
constexpr Syntax numberSyntax(std::string_view shortNames) {
    return {shortNames, appendParsed<Number>, numberRange<Number>};
}

/// In the order of ValueType.
constexpr std::array<Syntax, valueTypeCount> syntaxes{{
    numberSyntax<uint8_t>("u8"),
    numberSyntax<int8_t>("i8"),
    numberSyntax<uint16_t>("u16"),
    numberSyntax<int16_t>("i16"),
    numberSyntax<uint32_t>("u32"),
    numberSyntax<int32_t>("i32"),
    numberSyntax<float>("f32 float"),
    {"boolean", appendBool, [] { return msg("true or false"); }},
    {"str text", nullptr, [] { return msg("text"); }},
    {"array", nullptr, [] { return msg("a list"); }},
    numberSyntax<uint64_t>("u64"),
    numberSyntax<int64_t>("i64"),
    numberSyntax<double>("f64 double"),
}};

const Syntax& syntaxOf(ValueType type) {
    return syntaxes[static_cast<size_t>(type)];
}

QString quotedStart(std::string_view text) {
    return '"' + Value::ofString(text.substr(0, 400))->preview(60) + '"';
}

void appendItem(Value& value, std::string_view key, std::string_view text) {
    if (value.itemType == ValueType::String) {
        value.bytes += text;
        value.ends.push_back(static_cast<uint32_t>(value.bytes.size()));
        return;
    }
    const Syntax& syntax = syntaxOf(value.itemType);
    if (syntax.append(value.bytes, trimmed(text)))
        return;
    QStringList names;
    for (const Choice& choice : choicesOf(key)) {
        if (lowered(choice.name) == lowered(trimmed(text)) && syntax.append(value.bytes, std::to_string(choice.number)))
            return;
        names << displayText(choice.name);
    }
    const QString range = names.isEmpty() ? syntax.range() : msg("%1, or one of %2", syntax.range(), names.join(", "));
    fail("%1 cannot hold %2: %3 takes %4.", key, quotedStart(text), valueTypeName(value.itemType), range);
}

void appendList(Value& value, std::string_view key, std::string_view text) {
    const bool holdsStrings = value.itemType == ValueType::String;
    const auto list = attempt([&] { return JsonDocument::parse(std::string(text)); });
    if (!list || !(*list)->root().isArray())
        fail("%1 takes a JSON list such as %2, not %3%4.", key, holdsStrings ? R"(["a", "b"])" : "[1, 2]",
             quotedStart(text), list || !trimmed(text).starts_with('[') ? QString() : ": " + list.error().message());
    for (const Json item : (*list)->root().children()) {
        if (holdsStrings && !item.isString())
            fail("%1 is a list of strings, so %2 needs double quotes.", key, item.raw().substr(0, 60));
        appendItem(value, key, item.isString() ? item.string() : item.raw());
    }
}

/// Words such as "nan" and "no" are more likely text, and so are digits that a number would not keep.
bool looksLike(ValueType type, std::string_view text, bool isAlone) {
    if (type == ValueType::Bool)
        return hasWord("true false", lowered(text));
    const bool hasDigits = text.find_first_of("0123456789") != std::string_view::npos;
    const bool hasLeadingZero = text.size() > 1 && text[0] == '0' && text[1] != '.';
    const bool isHugeInteger = type == ValueType::F32 && isAlone && text.find_first_of(".eE") == std::string_view::npos;
    return hasDigits && !hasLeadingZero && !isHugeInteger;
}

/// The first of `types` that holds all the texts.
ValueType firstHolding(std::initializer_list<ValueType> types, const std::vector<std::string_view>& texts) {
    for (const ValueType type : types) {
        const auto fits = [&](std::string_view text) {
            std::string bytes;
            return looksLike(type, text, texts.size() == 1) && syntaxOf(type).append(bytes, text);
        };
        if (!texts.empty() && std::ranges::all_of(texts, fits))
            return type;
    }
    return ValueType::String;
}

} // namespace

std::optional<KeyType> KeyType::named(std::string_view name) {
    const bool isList = name.ends_with("[]");
    const std::string itemName = lowered(name.substr(0, name.size() - (isList ? 2 : 0)));
    for (uint32_t number = 0; number < valueTypeCount; ++number) {
        const auto type = static_cast<ValueType>(number);
        if (type != ValueType::Array &&
            (itemName == lowered(valueTypeName(type)) || hasWord(syntaxOf(type).shortNames, itemName)))
            return KeyType{type, isList};
    }
    return std::nullopt;
}

QString KeyType::name() const {
    return displayText(valueTypeName(item)) + (isArray ? "[]" : "");
}

QString rangeOf(ValueType type) {
    return syntaxOf(type).range();
}

ValuePtr parseValue(std::string_view key, KeyType type, std::string_view text) {
    if (type.item == ValueType::Array)
        fail("%1 is an array of arrays, which cannot be edited. Give it another type, or remove it.", key);
    if (text.size() > limits::jsonBytes)
        fail("The value of %1 is past the limit of %2 bytes.", key, limits::jsonBytes);
    auto value = std::make_shared<Value>();
    value->itemType = type.item;
    value->isArray = type.isArray;
    if (type.isArray)
        appendList(*value, key, text);
    else
        appendItem(*value, key, text);
    return value;
}

KeyType inferType(std::string_view text) {
    using enum ValueType;
    const auto list = attempt([&] { return JsonDocument::parse(std::string(text)); });
    if (!list || !(*list)->root().isArray())
        return {firstHolding({Bool, U32, I32, U64, I64, F32}, {text})};
    const std::vector<Json> items = (*list)->root().children();
    std::vector<std::string_view> texts(items.size());
    std::ranges::transform(items, texts.begin(), &Json::raw);
    const ValueType item = firstHolding({Bool, I32, I64, U64, F32}, texts);
    return {item, item != String || std::ranges::all_of(items, &Json::isString)};
}

std::string spellValue(const Value& value) {
    const bool holdsStrings = value.itemType == ValueType::String;
    if (!value.isArray)
        return holdsStrings ? std::string(value.string()) : value.numberText();
    std::string text = "[";
    for (size_t index = 0; index < value.size(); ++index) {
        text += index > 0 ? ", " : "";
        text += holdsStrings ? jsonString(value.string(index)) : value.numberText(index);
    }
    return text + ']';
}

ValuePtr withItem(const Value& array, size_t index, const Value& item) {
    auto result = std::make_shared<Value>(array);
    if (const size_t width = valueTypeWidth(array.itemType); width > 0) {
        result->bytes.replace(index * width, width, item.bytes);
        return result;
    }
    const size_t oldSize = array.string(index).size();
    result->bytes.replace(array.ends[index] - oldSize, oldSize, item.bytes);
    for (uint32_t& end : std::span(result->ends).subspan(index))
        end = static_cast<uint32_t>(end - oldSize + item.bytes.size());
    return result;
}

bool isSameValue(const Value* one, const Value* other) {
    if (one == other || !one || !other)
        return one == other;
    return KeyType::of(*one) == KeyType::of(*other) && one->bytes == other->bytes && one->ends == other->ends &&
           std::ranges::equal(one->arrays, other->arrays, [](const ValuePtr& first, const ValuePtr& second) {
               return isSameValue(first.get(), second.get());
           });
}

} // namespace ws
