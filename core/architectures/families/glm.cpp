#include "core/architectures/routing.h"

namespace ws::families {
namespace {

constexpr std::string_view glm4MoeDefaults =
    R"({"vocab_size": 151552, "num_hidden_layers": 46, "max_position_embeddings": 131072, )"
    R"("hidden_size": 4096, "intermediate_size": 10944, "num_attention_heads": 96, )"
    R"("num_key_value_heads": 8, "rms_norm_eps": 1e-05, "rope_theta": 10000.0, )"
    R"("partial_rotary_factor": 0.5, "n_routed_experts": 128, "n_shared_experts": 1, )"
    R"("num_experts_per_tok": 8, "moe_intermediate_size": 1408, "routed_scaling_factor": 1.0, )"
    R"("norm_topk_prob": true, "first_k_dense_replace": 1, "n_group": 1, "topk_group": 1})";

void translateGlm4Moe(Translation& config) {
    config.setCount("rope.dimension_count", partlyRotary(config));
    translateSigmoidRouting(config);
    translateRope(config, partlyRotary(config));
}

Rows glm4MoeRows() {
    return headNorms(where(isSet("~has_head_norms"), layer, Optional)) + routedAndSharedExperts() +
           mtpModules("eh_proj enorm hnorm shared_head.norm") +
           Rows{{layer, "post_attention_norm", "post_attention_layernorm", {width}}};
}

} // namespace

void describeGlm(Descriptions& family) {
    family.architectures = {
        {.identity = {"chatglm glm-dsa"}, .transforms = onlyRenames},
        {.identity = {"glm4"},
         .transforms = Steps{{UnpairRotaryRows, "attn_q attn_k"}},
         .constraints = {.withoutAdapters = "attn_output ffn_down"}},
        {.identity = {"glm4moe"},
         .config = {{{"glm4_moe", glm4MoeDefaults}},
                    decoderSettings(routingSettings({{"~has_head_norms", "use_qk_norm", Flag}})),
                    decoderAssumptions(),
                    translateGlm4Moe},
         .outline = decoderOutline(glm4MoeRows(), "ffn_norm"),
         .transforms = Steps{ownAttentionNorm},
         .constraints = {.scaled = headAndAttention, .withoutAdapters = "attn_output ffn_down ffn_down_shexp"},
         .tokens = glmTokens},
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
