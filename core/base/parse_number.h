#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace ws {

/// The number that all of `text` spells, in any locale. Nothing if it spells none, or one that `Number` cannot hold.
template <typename Number>
std::optional<Number> parseNumber(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

} // namespace ws
