#include "core/analysis/difference_topics.h"
#include "core/base/json_path.h"
#include "core/base/json_writer.h"
#include "core/base/parse_number.h"
#include "core/formats/detect.h"

#include <cmath>
#include <map>

namespace ws {
namespace {

std::string textOfValue(const Value& value) {
    std::string text;
    for (size_t index = 0; index < value.size(); ++index) {
        text += index > 0 ? ", " : "";
        if (value.itemType == ValueType::Array)
            text += textOfValue(*value.arrays[index]);
        else if (value.itemType != ValueType::String)
            text += value.numberText(index);
        else
            text += value.isArray ? jsonString(value.string(index)) : std::string(value.string());
    }
    return value.isArray ? '[' + text + ']' : text;
}

std::string canonicalNumber(Json value) {
    const double number = value.number().value_or(NAN);
    // A double cannot tell all 64-bit integers apart.
    if (!std::isfinite(number) || value.count() || parseNumber<int64_t>(value.raw()))
        return std::string(value.raw());
    if (number == std::trunc(number) && std::abs(number) < 0x1p53)
        return std::to_string(static_cast<int64_t>(number));
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

/// The members of two objects by their keys. Where a key repeats the last counts, as in Python.
std::map<std::string_view, std::array<Json, 2>> membersOfBoth(Json ours, Json theirs) {
    std::map<std::string_view, std::array<Json, 2>> members;
    for (const Json member : ours.children())
        members[member.key()][0] = member;
    for (const Json member : theirs.children())
        members[member.key()][1] = member;
    return members;
}

void compareMembers(Json ours, Json theirs, const std::string& path, const QString& prefix, const NameFilter& isWanted,
                    DifferenceList& list) {
    const auto textOf = [](Json value) { return value.exists() ? std::optional(canonicalText(value)) : std::nullopt; };
    for (const auto& [key, values] : membersOfBoth(ours, theirs)) {
        const std::string inner = pathOfMember(path, key);
        if (!isWanted(inner) || values[0].raw() == values[1].raw())
            continue;
        if (values[0].isObject() && values[1].isObject())
            compareMembers(values[0], values[1], inner, prefix, isWanted, list);
        else
            list.add({prefix + displayText(inner), textOf(values[0]), textOf(values[1])});
    }
}

/// Null if the model has no such file.
JsonPtr jsonFileOf(const Model& model, const QString& name) {
    if (name == "config.json" && model.config)
        return model.config;
    const Companion* file = model.findCompanion(name);
    JsonPtr json = file ? readJsonFile(*file) : nullptr;
    if (json && !json->root().isObject())
        fail("%1 of %2 does not hold a JSON object.", name, model.label());
    return json;
}

} // namespace

void compareKeys(const Metadata& ours, const Metadata& theirs, const NameFilter& isWanted, DifferenceList& list) {
    std::map<std::string_view, std::array<const Value*, 2>> values;
    // Where a key repeats, the first counts.
    for (const auto& [key, value] : ours.entries | std::views::reverse)
        values[key][0] = value.get();
    for (const auto& [key, value] : theirs.entries | std::views::reverse)
        values[key][1] = value.get();
    const auto textOf = [](const Value* value) { return value ? std::optional(textOfValue(*value)) : std::nullopt; };
    for (const auto& [key, both] : values) {
        if (!isWanted(key) || both[0] == both[1])
            continue;
        Difference difference{displayText(key), textOf(both[0]), textOf(both[1])};
        if (difference.ours && difference.theirs && difference.ours == difference.theirs) {
            *difference.ours += " as " + both[0]->typeText().toStdString();
            *difference.theirs += " as " + both[1]->typeText().toStdString();
        }
        list.add(std::move(difference));
    }
}

std::string canonicalText(Json value) {
    if (value.isString())
        return jsonString(value.string());
    if (value.kind() == Json::Kind::Number)
        return canonicalNumber(value);
    if (!value.isArray() && !value.isObject())
        return std::string(value.raw());
    std::string text;
    const auto add = [&](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
    if (value.isArray()) {
        for (const Json item : value.children())
            add(canonicalText(item));
        return '[' + text + ']';
    }
    for (const auto& [key, members] : membersOfBoth(value, {}))
        add(jsonString(key) + ": " + canonicalText(members[0]));
    return '{' + text + '}';
}

void compareJson(Json ours, Json theirs, const QString& name, const NameFilter& isWanted, DifferenceList& list) {
    compareMembers(ours, theirs, {}, name == "config.json" ? QString() : displayText(name.toStdString()) + ": ",
                   isWanted, list);
}

bool compareJsonFiles(const Model& model, const Model& reference, const QString& name, const NameFilter& isWanted,
                      DifferenceList& list) {
    const auto files = attempt([&] { return std::pair(jsonFileOf(model, name), jsonFileOf(reference, name)); });
    if (!files) {
        list.notes << files.error().message();
        return false;
    }
    const auto& [ours, theirs] = *files;
    if (ours && theirs)
        compareJson(ours->root(), theirs->root(), name, isWanted, list);
    else if (ours || theirs)
        list.notes << msg("Only %1 has %2, so that is not compared.", (ours ? model : reference).label(),
                          name.toStdString());
    return ours && theirs;
}

} // namespace ws
