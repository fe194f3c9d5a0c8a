#include "core/base/json_edits.h"

#include <algorithm>

namespace ws {
namespace {

size_t startOf(const JsonDocument& document, Json value) {
    return static_cast<size_t>(value.raw().data() - document.text().data());
}

size_t endOf(const JsonDocument& document, Json value) {
    return startOf(document, value) + value.raw().size();
}

} // namespace

JsonPtr withoutMember(const JsonDocument& document, Json object, std::string_view key) {
    const std::vector<Json> members = object.children();
    const auto member = std::ranges::find(members, key, &Json::key);
    std::string text = document.text();
    const bool isFirst = member == members.begin();
    const size_t begin = isFirst ? startOf(document, object) + 1 : endOf(document, *std::prev(member));
    const size_t end = endOf(document, *member);
    return JsonDocument::parse(
        text.erase(begin, (isFirst && members.size() > 1 ? text.find(',', end) + 1 : end) - begin));
}

JsonPtr withItems(const JsonDocument& document, Json container, const std::vector<std::string>& items) {
    std::string text = document.text();
    const size_t inside = startOf(document, container) + 1;
    const std::string space = text.substr(inside, text.find_first_not_of(" \t\r\n", inside) - inside);
    std::string added;
    for (const std::string& item : items)
        added.append(space).append(item).append(",");
    if (container.children().empty() && !added.empty())
        added.pop_back();
    return JsonDocument::parse(text.insert(inside, added));
}

} // namespace ws
