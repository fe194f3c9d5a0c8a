#pragma once

#include "core/base/json.h"

/// Changes to a document that leave every other byte of it as it was, as JsonDocument::withMember() does.
namespace ws {

/// Without the first member of `object` that has this key. There must be one.
JsonPtr withoutMember(const JsonDocument& document, Json object, std::string_view key);

/// Puts `items`, which are JSON, at the front of a list or an object, each spaced as the first one there is.
JsonPtr withItems(const JsonDocument& document, Json container, const std::vector<std::string>& items);

} // namespace ws
