#include "core/architectures/common.h"

namespace ws::families {

void describeNemotron(Descriptions& family) {
    family.architectures = {
        {.identity = {"nemotron"}, .transforms = Steps{normsPlusOne}, .mlxTransforms = onlyRenames},
        {.identity = {.gguf = "nemotron_h", .siblings = "nemotron_h_moe"},
         .transforms = Steps{pairedQueriesAndKeys, decayRate}},
        {.identity = {"nemotron_h_moe"}, .transforms = Steps{pairedQueriesAndKeys, decayRate, ownAttentionNorm}},
    };
    family.projectors = {
        {"nemotron_v2_vl", Steps{{Unreproduced, "*pos_embed", "resamples the positions"}}},
        {"nemotron_omni nemotron_transcribe", onlyRenames},
        {"parakeet", Steps{{Unreproduced, "*depthwise_conv", "reorders the kernel"}}},
    };
}

} // namespace ws::families
