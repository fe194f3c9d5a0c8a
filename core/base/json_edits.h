#pragma once

#include "core/base/json_path.h"

/// Changes to a document that leave every other byte of it as it was, as JsonDocument::withMember() does.
namespace ws {

/// Without any member of `object` that has this key.
JsonPtr withoutMember(const JsonDocument& document, Json object, std::string_view key);

/// Sets each of `keys` in `object` to the JSON `value`, in one pass. The keys that are new go to the front.
JsonPtr withMembers(const JsonDocument& document, Json object, const std::vector<std::string>& keys,
                    std::string_view value);

/// Puts `items`, which are JSON, at the front of a list or an object, each spaced as the first one there is.
JsonPtr withItems(const JsonDocument& document, Json container, const std::vector<std::string>& items);

/// Puts the JSON `value` at the place; what is new goes to the end of its parent. A value of several lines takes the
/// document's line ends, and the indentation of the line that it starts on.
JsonPtr withValueAt(const JsonDocument& document, const JsonPlace& place, std::string_view value);
JsonPtr withoutValueAt(const JsonDocument& document, const JsonPlace& place);

/// Gives `object` the member `key` as `source`, an object of `original`, spells it. One that is missing goes where it
/// was.
JsonPtr withMemberOf(const JsonDocument& document, Json object, const JsonDocument& original, Json source,
                     std::string_view key);

/// The value as the document spells it, less what withValueAt() adds to its lines.
std::string unindented(const JsonDocument& document, Json value);

} // namespace ws
