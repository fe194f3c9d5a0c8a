#pragma once

#include "core/formats/packed/layout.h"
#include "core/formats/packed/scaling.h"

/// The strategies of compressed-tensors, whose words the other methods' quantization configs are read into.
namespace ws::packed {

constexpr BlockSize wholeTensor{largestSize, largestSize};
constexpr BlockSize wholeRow{1, largestSize};
constexpr BlockSize mxBlock{1, 32};

/// Nothing for a strategy that we do not know, or that lacks its sizes.
std::optional<BlockSize> blockSizeOf(const NumberFormat& format);

/// One scale in all, or one for each row, is the same to every method. Nothing for any other shape.
std::optional<BlockSize> blockSizeImpliedBy(const Tensor* scales, const Shape& shape);

/// The part with one number for each block of a weight of `shape`.
TensorPtr takePerBlock(StoredWeight& weight, Role role, Dtypes dtypes, const Shape& shape, BlockSize block);

/// The group of each column. Null if there is no such list, and the config promises none.
TensorPtr takeColumnGroups(StoredWeight& weight, const Settings& settings, uint64_t columns);

inline std::optional<TensorData> dataOf(const TensorPtr& part) {
    return part ? std::optional(part->data) : std::nullopt;
}

} // namespace ws::packed
