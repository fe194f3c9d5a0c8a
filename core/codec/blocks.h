#pragma once

#include "core/base/bytes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

/// What the block codecs share.
namespace ws {

inline float halfToFloat(uint16_t half) {
    const uint32_t magnitude = half & 0x7FFFU;
    // Shifting copies the sign into the three bits by which the exponent is wider, and the mask clears those.
    if (magnitude - 0x400 < 0x7800) [[likely]]
        return std::bit_cast<float>((static_cast<uint32_t>(static_cast<int16_t>(half)) << 13 & 0x8FFFFFFF) +
                                    0x38000000);
    const uint32_t sign = (half & 0x8000U) << 16;
    if (magnitude < 0x400)
        return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F) | sign);
    return std::bit_cast<float>(((magnitude << 13) + 0x70000000) | sign);
}

inline float loadHalf(const uint8_t* from) {
    return halfToFloat(load<uint16_t>(from));
}

/// Rounds a finite value to even. Too large a magnitude becomes infinity.
inline uint16_t floatToHalf(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = bits & 0x7FFFFFFF;
    const uint32_t normal = std::min((magnitude - (0x38000000 - 0xFFF) + (magnitude >> 13 & 1)) >> 13, 0x7C00U);
    // Adding 0.5 leaves the value in units of 2^-24, rounded to even, in the low bits.
    const uint32_t subnormal = std::bit_cast<uint32_t>(std::abs(value) + 0.5F) - 0x3F000000;
    return static_cast<uint16_t>((magnitude < 0x38800000 ? subnormal : normal) | (bits >> 16 & 0x8000));
}

inline void storeHalf(float value, uint8_t* to) {
    store(floatToHalf(value), to);
}

/// The nearest value that is a finite half float.
inline float nearestHalf(float value) {
    const float magnitude = std::min(std::abs(value), 65504.0F);
    const auto binade = std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) & 0x7F800000);
    const float bias = std::max(binade * 0x1p13F, 0.5F);
    return std::copysign(magnitude + bias - bias, value);
}

using NibbleTable = std::array<int8_t, 16>;

alignas(16) constexpr NibbleTable iq4Levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

} // namespace ws
