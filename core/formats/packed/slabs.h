#pragma once

#include "core/model/tensor_data.h"

namespace ws::packed {

/// Like transposed(), for a reader who comes back for neighbouring bytes: each row of the result costs a read for
/// every stored row, so the rows are fetched in slabs. All tensors share one small store of recent slabs.
TensorData transposedInSlabs(const TensorData& data);

} // namespace ws::packed
