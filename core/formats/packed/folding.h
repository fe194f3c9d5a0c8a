#pragma once

#include "core/model/model.h"

namespace ws {

/// Replaces the parts of each packed or scaled weight by one tensor. It goes by the config, so that must be read.
void foldPackedWeights(Model& model);

/// The tensors as files hold them: each packed weight gives way to its parts, in the order in which they were listed.
std::vector<TensorPtr> unfolded(const std::vector<TensorPtr>& tensors);

/// The bytes of all the parts, one after another, as U8.
TensorData joinedParts(const Packing& packing);

} // namespace ws
