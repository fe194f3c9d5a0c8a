#pragma once

#include "core/codec/type.h"

namespace ws {

/// A way of storing a matrix as codes in one tensor and their scales in another, for which we have an encoder.
struct Coding {
    enum class Codes : uint8_t { Fp8, Int4, Nvfp4, Mxfp4 };

    static constexpr uint64_t all = std::numeric_limits<int64_t>::max();

    Codes codes = Codes::Fp8;
    uint64_t rows = 1; ///< that share a scale
    uint64_t columns = all;
    Type scaleType = nullptr;        ///< as stored
    bool multipliesByGlobal = false; ///< NVFP4 as ModelOpt has it; compressed-tensors divides

    bool hasOneScale() const { return rows == all; }

    /// Whether there is a number that stands for the largest of all values: the one scale, or NVFP4's global one.
    bool hasOuterScale() const { return hasOneScale() || codes == Codes::Nvfp4; }
};

} // namespace ws
