#include "core/architectures/common.h"

namespace ws::families {

void describeGemma(Descriptions& family) {
    const Steps fourShiftedNorms{normsPlusOne, ownAttentionNorm};
    const Step foldedBatchNorm{Unreproduced, "*batch_norm*", "folds the running statistics in"};
    family.architectures = {
        {.identity = {"gemma"}, .transforms = Steps{normsPlusOne}, .mlxTransforms = onlyRenames},
        {.identity = {"gemma2"}, .transforms = fourShiftedNorms, .mlxTransforms = onlyRenames},
        {.identity = {.gguf = "gemma3",
                      .defaults = {{"gemma3_text",
                                    R"({"vocab_size": 262208, "num_hidden_layers": 26, )"
                                    R"("max_position_embeddings": 131072, "hidden_size": 2304, )"
                                    R"("intermediate_size": 9216, "num_attention_heads": 8, "num_key_value_heads": 4, )"
                                    R"("head_dim": 256, "rms_norm_eps": 1e-06, "rope_theta": 1000000.0, )"
                                    R"("rope_local_base_freq": 10000.0, "sliding_window": 4096})"}}},
         .settings = decoderSettings(
             {{"attention.sliding_window", "sliding_window"},
              {"rope.freq_base", "rope_parameters.full_attention.rope_theta rope_theta"},
              {"rope.freq_base_swa", "rope_parameters.sliding_attention.rope_theta rope_local_base_freq"}}),
         .outline = decoderOutline({
             {Layer, "attn_q_norm", "self_attn.q_norm", {Head}},
             {Layer, "attn_k_norm", "self_attn.k_norm", {Head}},
             {Layer, "post_attention_norm", "post_attention_layernorm", {Width}},
             {Layer, "ffn_norm", "pre_feedforward_layernorm", {Width}},
             {Layer, "post_ffw_norm", "post_feedforward_layernorm", {Width}},
         }),
         .transforms = fourShiftedNorms,
         .mlxTransforms = onlyRenames,
         .constraints = {.scaled = headAndAttention}},
        {.identity = {.gguf = "gemma-embedding", .siblings = "gemma3"}, .transforms = fourShiftedNorms},
        {.identity = {"gemma3n"}, .transforms = Steps{ownAttentionNorm}, .structure = {.hasProjectorPerTower = true}},
        {.identity = {"gemma4"},
         .transforms = Steps{ownAttentionNorm},
         .constraints = {.learnedScales = "ffn_down_exps ffn_gate_inp"},
         .structure = {.hasProjectorPerTower = true}},
        {.identity = {.gguf = "gemma4-assistant gemma-embedding2", .siblings = "gemma4"},
         .transforms = Steps{ownAttentionNorm}},
    };
    family.projectors = {
        {"gemma3", Steps{{.kind = Shift, .modules = "soft_emb_norm", .amount = 1}}, "gemma3"},
        {"gemma3nv gemma4ua", onlyRenames},
        {"gemma3na", Steps{foldedBatchNorm}},
        {"gemma4v", Steps{{Rename, "*patch_embedder.input_proj", "patch_embd"}, {PixelsToKernel, "patch_embd"}}},
        {"gemma4a", Steps{{Unreproduced, "*per_dim_scale *per_dim_key_scale", "applies softplus"}}},
        {"gemma4uv", Steps{{Unreproduced, "*pos_embedding *patch_dense *patch_ln1", "reorders the pixels of a patch"}}},
    };
}

} // namespace ws::families
