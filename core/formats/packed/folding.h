#pragma once

#include "core/model/model.h"

namespace ws {

/// Replaces the parts of each packed or scaled weight by one tensor. It goes by the config, so that must be read.
void foldPackedWeights(Model& model);

/// The tensors as files hold them, with the parts of each weight, in the order in which they were listed.
std::vector<TensorPtr> unfolded(const std::vector<TensorPtr>& tensors);

/// All that is stored for the tensor. Where that is several tensors, their bytes follow one another, as U8.
TensorData joinedParts(const TensorPtr& tensor);

} // namespace ws
