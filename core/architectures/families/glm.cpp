#include "core/architectures/common.h"

namespace ws::families {

void describeGlm(Descriptions& family) {
    family.architectures = {
        {.identity = {"chatglm glm-dsa"}, .transforms = onlyRenames},
        {.identity = {"glm4"}, .transforms = Steps{{UnpairRotaryRows, "attn_q attn_k"}}},
        {.identity = {"glm4moe"}, .transforms = Steps{ownAttentionNorm}},
        {.identity = {"glm5-next"},
         .transforms = Steps{decayRate},
         .constraints = {.unquantized = "hc_ indexer.attn_q_b indexer.attn_k indexer.proj indexer_compressor_gate "
                                        "indexer_compressor_ape ssm_f_a. ssm_f_b. ssm_g_a. ssm_g_b. ssm_beta. "
                                        "attn_kv_a_mqa. attn_k_b. attn_v_b.",
                         .eightBitsAtLeast = "attn_q_a attn_q_b nextn.eh_proj"}},
    };
    family.projectors = {
        {"glm4v glm5v", onlyRenames},
    };
}

} // namespace ws::families
