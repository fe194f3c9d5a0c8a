#pragma once

#include "core/base/error.h"

#include <cstdint>
#include <limits>

namespace ws {

/// Sizes stay below 2^63, since file offsets and ggml's element counts are signed.
constexpr uint64_t largestSize = std::numeric_limits<int64_t>::max();

inline uint64_t checkedAdd(uint64_t a, uint64_t b) {
    if (a > largestSize || b > largestSize - a)
        fail("A size is past the limit of 2^63.");
    return a + b;
}

inline uint64_t checkedMultiply(uint64_t a, uint64_t b) {
    if (a != 0 && b > largestSize / a)
        fail("A size is past the limit of 2^63.");
    return a * b;
}

constexpr uint64_t divideRoundingUp(uint64_t value, uint64_t divisor) {
    return value / divisor + (value % divisor != 0 ? 1 : 0);
}

inline uint64_t roundUp(uint64_t value, uint64_t multiple) {
    return checkedMultiply(divideRoundingUp(value, multiple), multiple);
}

} // namespace ws
