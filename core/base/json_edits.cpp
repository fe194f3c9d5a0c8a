#include "core/base/json_edits.h"

#include "core/base/json_writer.h"

#include <algorithm>
#include <unordered_set>

namespace ws {
namespace {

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
    const std::string space = text.substr(inside, text.find_first_not_of(" \t\r\n", inside) - inside);
    std::string added;
    for (const std::string& item : items)
        added.append(space).append(item).append(",");
    if (container.children().empty() && !added.empty())
        added.pop_back();
    return added;
}

} // namespace

JsonPtr withoutMember(const JsonDocument& document, Json object, std::string_view key) {
    const std::string& old = document.text();
    const size_t inside = startOf(document, object) + 1;
    std::string text = old.substr(0, inside);
    size_t done = inside;
    for (const Json member : object.children()) {
        // Each member but the first starts with its comma.
        const size_t begin = text.size() == inside && done != inside ? old.find(',', done) + 1 : done;
        done = endOf(document, member);
        if (member.key() != key)
            text.append(old, begin, done - begin);
    }
    return JsonDocument::parse(text.append(old, done));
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

} // namespace ws
