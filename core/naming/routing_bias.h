#pragma once

#include "core/naming/identity.h"

namespace ws {

/// Whether the tensor is the bias by which a router picks its experts. Its values lie so close together that 16 bits
/// leave only a few of them apart, and tokens then reach other experts.
inline bool isRoutingBias(const Tensor& tensor) {
    if (squeezed(tensor.data.shape).size() != 1)
        return false;
    const Identity identity = identify(tensor.name, {});
    return identity.role == "exp_probs_b" || identity.tail.ends_with("e_score_correction") ||
           tensor.name.ends_with(".expert_bias") || tensor.name.ends_with(".ffn.gate.bias");
}

} // namespace ws
