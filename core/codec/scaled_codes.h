#pragma once

#include "core/codec/coding.h"

/// The encoders of packed weights: finding each block's scale, and rounding values that have been divided by it.
namespace ws::scaled {

enum class Effort : uint8_t {
    Plain, ///< the scale that compressed-tensors takes, which follows from the block's largest value
    Search ///< the best of that and some others, so the error is never greater
};

/// Infinity or NaN if there is such a value.
float largestMagnitude(std::span<const float> values);

/// Stores a scale for each run of `blockSize` finite values. Those of NVFP4 have had their global scale applied.
void findScales(const Coding& coding, Effort effort, std::span<const float> values, size_t blockSize, uint8_t* scales);

/// The nearest codes: a byte each for FP8, and else two to a byte, the low nibble first.
void storeCodes(Coding::Codes codes, std::span<const float> positions, uint8_t* bytes);

} // namespace ws::scaled
