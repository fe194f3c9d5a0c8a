#pragma once

#include "core/model/tensor_data.h"

#include <functional>

/// Lazy views that put a tensor's values in another order.
namespace ws {

/// Row `r` of the result is row `sourceRow(r)` of `data`, where a row is `length` elements and whole blocks.
TensorData rowsReordered(const TensorData& data, uint64_t length, std::function<uint64_t(uint64_t)> sourceRow);

/// The last two dimensions exchanged. Blocks are decoded; every other type keeps its bits.
TensorData transposed(const TensorData& data);

/// The row-major form of data that is stored with its first dimension varying fastest.
TensorData fromColumnMajor(const TensorData& data);

} // namespace ws
