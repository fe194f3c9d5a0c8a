#pragma once

#include "core/base/json.h"

/// Changes to a document that leave every other byte of it as it was, as JsonDocument::withMember() does.
namespace ws {

/// Without any member of `object` that has this key.
JsonPtr withoutMember(const JsonDocument& document, Json object, std::string_view key);

/// Sets each of `keys` in `object` to the JSON `value`, in one pass. The keys that are new go to the front.
JsonPtr withMembers(const JsonDocument& document, Json object, const std::vector<std::string>& keys,
                    std::string_view value);

/// Puts `items`, which are JSON, at the front of a list or an object, each spaced as the first one there is.
JsonPtr withItems(const JsonDocument& document, Json container, const std::vector<std::string>& items);

} // namespace ws
