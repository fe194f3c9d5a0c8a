#pragma once

#include "core/edit/pack/pack_schemes.h"
#include "core/naming/identity.h"

namespace ws {

/// What a plan does with one matrix.
struct PackedChoice {
    TensorPtr tensor;
    Identity identity;
    Type scheme = nullptr; ///< null if it is kept
};

/// Gives config.json the compressed-tensors config that describes these choices, one for each tensor.
void writePackedConfig(Model& model, const std::vector<PackedChoice>& choices);

} // namespace ws
