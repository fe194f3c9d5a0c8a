#pragma once

#include "core/model/tensor_data.h"

namespace ws::packed {

/// How many rows and columns share one scale. The blocks at a matrix's far edges may be partial.
struct BlockSize {
    uint64_t rows = 1;
    uint64_t columns = 1;
};

/// Every scheme comes down to `(code - zero) * scale + bias`, with one zero, scale and bias for each block.
struct ScaledCodes {
    TensorData codes; ///< a matrix, or a stack of them
    TensorData scales;
    BlockSize block;
    std::optional<TensorData> zeros;
    std::optional<TensorData> biases;
    std::optional<TensorData> columnGroups; ///< the block of each column, where the columns of one are not adjacent
};

/// The lazy values. Throws a clause if `columnGroups`, which it reads, names a block that there is not.
TensorData dequantized(ScaledCodes weight);

/// The shape of the scales for codes of at least two dimensions.
Shape blocksOf(Shape shape, BlockSize block);

/// Reads the first value.
float numberIn(const TensorData& data);

} // namespace ws::packed
