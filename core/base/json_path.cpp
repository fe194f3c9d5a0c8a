#include "core/base/json_path.h"

#include "core/base/error.h"
#include "core/base/json_writer.h"
#include "core/base/parse_number.h"

#include <span>

namespace ws {
namespace {

struct PathStep {
    std::string text;
    bool isBare = true; ///< so it may be a piece of a key that holds dots
    bool isIndex = false;
};

PathStep parseStep(std::string_view text, std::string_view path) {
    if (text.starts_with('"')) {
        const auto quoted = attempt([&] { return JsonDocument::parse(std::string(text)); });
        if (!quoted)
            fail("%1 is not a key in double quotes", text);
        return {std::string((*quoted)->root().string()), false};
    }
    if (text.starts_with('[')) {
        if (!text.ends_with(']'))
            fail("\"%1\" is not an index such as [0]", text);
        return {std::string(text.substr(1, text.size() - 2)), false, true};
    }
    if (text.empty())
        fail("\"%1\" has an empty key", path);
    if (text.starts_with(' ') || text.ends_with(' '))
        fail("the key \"%1\" has a space at one end; put it in double quotes if that is meant", text);
    return {std::string(text)};
}

std::vector<PathStep> parsePath(std::string_view path) {
    std::vector<PathStep> steps;
    for (std::string_view rest = path;;) {
        const size_t skipped = rest.starts_with('[') ? 1 : 0;
        const size_t end = findUnquoted(rest.substr(skipped), ".[");
        const bool isLast = end == std::string_view::npos;
        steps.push_back(parseStep(isLast ? rest : rest.substr(0, end + skipped), path));
        if (isLast)
            return steps;
        rest.remove_prefix(end + skipped);
        if (rest.starts_with('.'))
            rest.remove_prefix(1);
    }
}

/// Takes the steps that name one member off the front.
std::string takeKey(Json object, std::span<const PathStep>& steps) {
    std::string joined;
    for (size_t count = 1; count <= steps.size() && steps[count - 1].isBare; ++count) {
        joined += (count > 1 ? "." : "") + steps[count - 1].text;
        const Json member = object[joined];
        if (count == steps.size() ? member.exists() : member.isObject() || member.isArray()) {
            steps = steps.subspan(count);
            return joined;
        }
    }
    return std::exchange(steps, steps.subspan(1)).front().text;
}

JsonPlace placeInList(const JsonPlace& list, const PathStep& step) {
    const std::vector<Json> items = list.value.children();
    const std::optional<uint64_t> index = parseNumber<uint64_t>(step.text);
    if (!index || *index > items.size())
        fail("%1 is a list of %2, counted from 0, and has no item %3", list.path,
             counted(items.size(), "%1 item", "%1 items"), step.text);
    return {.parent = list.value,
            .index = *index,
            .value = *index < items.size() ? items[*index] : Json(),
            .path = pathOfItem(list.path, *index)};
}

} // namespace

JsonPlace findPlace(Json root, std::string_view path) {
    const std::vector<PathStep> parsed = parsePath(path);
    JsonPlace place{.value = root};
    for (std::span<const PathStep> steps = parsed; !steps.empty();) {
        const Json parent = place.value;
        if (!parent.exists())
            fail("there is no %1 to hold it", place.path);
        if (parent.isArray()) {
            place = placeInList(place, steps.front());
            steps = steps.subspan(1);
            continue;
        }
        if (!parent.isObject())
            fail("%1 is %2, not an object or a list", place.path, parent.isString() ? "a string" : parent.raw());
        if (steps.front().isIndex)
            fail("%1 is an object, not a list", place.path.empty() ? "the file" : place.path);
        const std::string key = takeKey(parent, steps);
        place.path = pathOfMember(place.path, key);
        place.parent = parent;
        place.key = key;
        place.value = parent[key];
    }
    return place;
}

std::string pathOfMember(std::string_view parentPath, std::string_view key) {
    const bool isPlain = !key.empty() && key.find_first_of(".[\"=: ") == std::string_view::npos;
    return std::string(parentPath) + (parentPath.empty() ? "" : ".") + (isPlain ? std::string(key) : jsonString(key));
}

std::string pathOfItem(std::string_view parentPath, size_t index) {
    return std::string(parentPath) + '[' + std::to_string(index) + ']';
}

size_t findUnquoted(std::string_view text, std::string_view wanted) {
    bool isQuoted = false;
    for (size_t at = 0; at < text.size(); ++at) {
        if (isQuoted && text[at] == '\\')
            ++at;
        else if (text[at] == '"')
            isQuoted = !isQuoted;
        else if (!isQuoted && wanted.contains(text[at]))
            return at;
    }
    return std::string_view::npos;
}

} // namespace ws
