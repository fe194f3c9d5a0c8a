#pragma once

#include "core/edit/encode/replace_weights.h"

/// The part of replaceWeights() that writes packed weights.
namespace ws {

/// Weights that a runtime joins share their global scale. One that was packed before keeps its outer scale, and so its
/// grid; if its new values do not fit that, the whole set's moves by a power of two.
void placePacked(Model& model, const std::vector<const NewWeight*>& weights);

/// What `values` would come back as in the place of `packed`, which has a Coding.
TensorData valuesPackedLike(const Tensor& packed, const TensorData& values);

/// The same for a sample of the values. It need not read them all first.
TensorData sampledAsPackedLike(const Tensor& packed, const TensorData& values);

} // namespace ws
