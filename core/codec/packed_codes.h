#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

/// Vector kernels for the commonest steps in decoding packed weights.
namespace ws {

/// Each byte gives two values, its low nibble first. The first 16 entries of `table` say what a nibble stands for.
void unpackNibbles(const uint8_t* bytes, const float* table, std::span<float> values);

/// Multiplies the first `firstWidth` values by the first scale, and each `width` after them by the next.
void scaleBlocks(std::span<float> values, const float* scales, size_t firstWidth, size_t width);

constexpr size_t nibblesAtOnce = 16;

/// Both of these steps in one pass, for whole blocks whose `width` is a multiple of `nibblesAtOnce`.
void unpackScaledNibbles(const uint8_t* bytes, const float* table, const float* scales, size_t width,
                         std::span<float> values);

} // namespace ws
