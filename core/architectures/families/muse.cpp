#include "core/architectures/common.h"

namespace ws::families {

void describeMuse(Descriptions& family) {
    family.architectures = {
        {.identity = {"muse-glimmer"},
         .transforms =
             Steps{pairedQueriesAndKeys, ownAttentionNorm, {.kind = Shift, .modules = "*layernorm", .amount = 1}}},
        {.identity = {"muse-spark"},
         .transforms =
             Steps{pairedQueriesAndKeys,
                   {.kind = Shift, .modules = "*input_layernorm *_feedforward_layernorm *_expert_norm", .amount = 1},
                   {Unreproduced, "mlp.gate *_residual_gate.gate", "folds a setting into it"}},
         .constraints = {.eightBitsAtLeast = "ffn_latent attn_gate."}},
    };
    family.projectors = {
        {"muse-glimmer",
         Steps{pairedQueriesAndKeys, {Unreproduced, "*patch_embedding", "sums the frames of the kernel"}}},
    };
}

} // namespace ws::families
