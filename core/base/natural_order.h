#pragma once

#include <algorithm>
#include <string_view>

namespace ws {

/// Orders names so that layer 2 comes before layer 10.
inline bool isNaturallyLess(std::string_view a, std::string_view b) {
    const auto [x, y] = std::ranges::mismatch(a, b);
    const auto digitsFrom = [](const char* at, std::string_view text) {
        return std::find_if(at, text.end(), [](char letter) { return letter < '0' || letter > '9'; }) - at;
    };
    return std::pair(digitsFrom(x, a), a) < std::pair(digitsFrom(y, b), b);
}

} // namespace ws
