#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ws::fuzz {

/// Puts an odd value, or another of its own, in the place of one string, number, list or object of the JSON in `input`.
/// Changing bytes mostly breaks the syntax, and so tests only the JSON reader. Nothing if there is no JSON.
std::optional<std::string> withOtherValue(std::string_view input, unsigned seed);

} // namespace ws::fuzz
