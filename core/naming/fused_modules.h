#pragma once

#include "core/model/model.h"

namespace ws {

/// Which modules count as joined: those that are in every architecture that has them, or also those that are in some.
enum class Fusion : uint8_t { Certain, Possible };

/// vLLM and SGLang join sibling modules that take the same input into one matrix, which has one scheme and one global
/// scale. Each set has the positions of two or more such weights.
std::vector<std::vector<size_t>> fusedSetsOf(const std::vector<TensorPtr>& tensors, Fusion fusion);

} // namespace ws
