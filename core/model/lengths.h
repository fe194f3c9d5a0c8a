#pragma once

#include "core/model/tensor_data.h"

/// Lazy views that give the rows or the columns of a matrix other lengths.
namespace ws {

/// Each column is divided by its length plus `guard`. The first read takes one pass over the whole matrix.
TensorData withUnitColumns(const TensorData& matrix, float guard);

/// The same, and then multiplied by its value of `lengths`. A column of zeros stays so.
TensorData withColumnLengths(const TensorData& matrix, const TensorData& lengths);

/// A row is all that lies under one index of the first axis. A read takes only the rows that it touches.
TensorData withRowLengths(const TensorData& data, const TensorData& lengths);

} // namespace ws
