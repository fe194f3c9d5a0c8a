#include "core/base/json_edits.h"

#include "core/base/json_writer.h"
#include "core/base/text.h"

#include <algorithm>
#include <functional>
#include <unordered_set>

namespace ws {
namespace {

constexpr std::string_view jsonSpace = " \t\r\n";

size_t startOf(const JsonDocument& document, Json value) {
    return static_cast<size_t>(value.raw().data() - document.text().data());
}

size_t endOf(const JsonDocument& document, Json value) {
    return startOf(document, value) + value.raw().size();
}

/// What goes right after the opening bracket of `container`.
std::string spelledAsFirst(const JsonDocument& document, Json container, const std::vector<std::string>& items) {
    const std::string& text = document.text();
    const size_t inside = startOf(document, container) + 1;
    const std::string space = text.substr(inside, text.find_first_not_of(jsonSpace, inside) - inside);
    std::string added;
    for (const std::string& item : items)
        added.append(space).append(item).append(",");
    if (container.children().empty() && !added.empty())
        added.pop_back();
    return added;
}

JsonPtr withoutChildren(const JsonDocument& document, Json container, const std::function<bool(Json)>& isUnwanted) {
    const std::string& old = document.text();
    const size_t inside = startOf(document, container) + 1;
    const size_t first = old.find_first_not_of(jsonSpace, inside);
    std::string text = old.substr(0, inside);
    size_t done = inside;
    for (const Json child : container.children()) {
        // Each child but the first starts with its comma. One that becomes the first is spaced as the first was.
        size_t begin = std::exchange(done, endOf(document, child));
        if (isUnwanted(child))
            continue;
        if (text.size() == inside && begin != inside) {
            text.append(old, inside, first - inside);
            begin = old.find_first_not_of(jsonSpace, old.find(',', begin) + 1);
        }
        text.append(old, begin, done - begin);
    }
    return JsonDocument::parse(text.append(old, done));
}

/// The spaces that start the line on which `offset` lies.
std::string indentAt(const std::string& text, size_t offset) {
    const size_t start = text.rfind('\n', offset) + 1;
    return text.substr(start, text.find_first_not_of(" \t", start) - start);
}

/// `value` with `to` in place of each line end, and without `indent` after it.
std::string withLineEnds(std::string_view value, std::string_view indent, std::string_view to) {
    std::string text;
    for (std::string_view line : split(value, '\n')) {
        if (line.ends_with('\r'))
            line.remove_suffix(1);
        if (!text.empty())
            text += to;
        text += line.substr(line.starts_with(indent) ? indent.size() : 0);
    }
    return text;
}

/// What goes between the last of `children` and one more: the same as before that last one.
std::string separatorAfter(const JsonDocument& document, Json container, const std::vector<Json>& children) {
    const std::string& text = document.text();
    const bool isAlone = children.size() == 1;
    const size_t begin =
        isAlone ? startOf(document, container) + 1 : text.find(',', endOf(document, children[children.size() - 2])) + 1;
    const std::string space = text.substr(begin, text.find_first_not_of(jsonSpace, begin) - begin);
    return ',' + (isAlone && space.empty() ? " " : space);
}

} // namespace

JsonPtr withoutMember(const JsonDocument& document, Json object, std::string_view key) {
    return withoutChildren(document, object, [key](Json member) { return member.key() == key; });
}

JsonPtr withMembers(const JsonDocument& document, Json object, const std::vector<std::string>& keys,
                    std::string_view value) {
    const std::string& old = document.text();
    const std::unordered_set<std::string_view> wanted(keys.begin(), keys.end());
    std::unordered_set<std::string_view> present;
    std::string text;
    size_t done = 0;
    for (const Json member : object.children()) {
        if (!wanted.contains(member.key()))
            continue;
        present.insert(member.key());
        text.append(old, done, startOf(document, member) - done).append(value);
        done = endOf(document, member);
    }
    text.append(old, done);

    std::vector<std::string> added;
    for (const std::string& key : keys) {
        if (present.insert(key).second)
            added.push_back(jsonString(key).append(": ").append(value));
    }
    return JsonDocument::parse(text.insert(startOf(document, object) + 1, spelledAsFirst(document, object, added)));
}

JsonPtr withItems(const JsonDocument& document, Json container, const std::vector<std::string>& items) {
    std::string text = document.text();
    return JsonDocument::parse(
        text.insert(startOf(document, container) + 1, spelledAsFirst(document, container, items)));
}

JsonPtr withValueAt(const JsonDocument& document, const JsonPlace& place, std::string_view value) {
    std::string text = document.text();
    size_t start = 0;
    if (place.value.exists()) {
        start = startOf(document, place.value);
    } else {
        const std::vector<Json> children = place.parent.children();
        start = children.empty() ? startOf(document, place.parent) + 1 : endOf(document, children.back());
        const std::string lead = (children.empty() ? "" : separatorAfter(document, place.parent, children)) +
                                 (place.parent.isObject() ? jsonString(place.key) + ": " : "");
        text.insert(start, lead);
        start += lead.size();
    }
    const std::string lineEnd = (text.contains("\r\n") ? "\r\n" : "\n") + indentAt(text, start - 1);
    return JsonDocument::parse(text.replace(start, place.value.raw().size(), withLineEnds(value, {}, lineEnd)));
}

JsonPtr withoutValueAt(const JsonDocument& document, const JsonPlace& place) {
    if (place.parent.isObject())
        return withoutMember(document, place.parent, place.key);
    return withoutChildren(document, place.parent,
                           [&](Json item) { return item.raw().data() == place.value.raw().data(); });
}

JsonPtr withMemberOf(const JsonDocument& document, Json object, const JsonDocument& original, Json source,
                     std::string_view key) {
    const Json member = source[key];
    if (object[key].exists())
        return JsonDocument::parse(document.withMember(object, key, member.raw()));
    const std::string& old = original.text();
    const std::vector<Json> siblings = source.children();
    const size_t oldInside = startOf(original, source) + 1;
    const auto keyAfter = [&](size_t end) { return old.find('"', end); };

    // It goes behind the nearest of the members before it that is still there, or else to the front.
    size_t gap = oldInside;
    Json previous;
    for (size_t index = 0; endOf(original, siblings[index]) < endOf(original, member); ++index) {
        gap = endOf(original, siblings[index]);
        if (const Json kept = object[siblings[index].key()]; kept.exists())
            previous = kept;
    }
    const size_t end = endOf(original, member);
    std::string text = document.text();
    if (previous.exists())
        return JsonDocument::parse(text.insert(endOf(document, previous), old, gap, end - gap));
    const std::string spelled = old.substr(keyAfter(gap), end - keyAfter(gap));
    const size_t inside = startOf(document, object) + 1;
    if (object.children().empty())
        return JsonDocument::parse(
            text.insert(inside, old.substr(oldInside, keyAfter(oldInside) - oldInside) + spelled));
    const bool wasLast = end == endOf(original, siblings.back());
    const std::string comma =
        wasLast ? separatorAfter(original, source, siblings) : old.substr(end, keyAfter(end) - end);
    return JsonDocument::parse(text.insert(text.find('"', inside), spelled + comma));
}

std::string unindented(const JsonDocument& document, Json value) {
    if (!value.raw().contains('\n'))
        return std::string(value.raw());
    return withLineEnds(value.raw(), indentAt(document.text(), startOf(document, value)), "\n");
}

} // namespace ws
