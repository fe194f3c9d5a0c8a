#include "core/architectures/common.h"

namespace ws::families {

void describeStateSpace(Descriptions& family) {
    const auto shift = [](std::string_view modules, float amount) {
        return Step{.kind = Shift, .modules = modules, .amount = amount};
    };
    // The second and third amounts are 1/5 and 5 to the power of -1.5.
    const Steps plamo{shift("pre_mixer_norm pre_mlp_norm norm mixer.q_norm mixer.k_norm", 1),
                      shift("post_mixer_norm", 0.2F), shift("post_mlp_norm", 0.089442719F), decayRate};
    const Step timeMix{Unreproduced, "attention.* attn.* self_attn.* feed_forward.* ffn.*",
                       "reshapes, joins or rescales the mixing tensors"};
    family.architectures = {
        {.identity = {"mamba mamba2 jamba"}, .transforms = Steps{decayRate}},
        {.identity = {"falcon-h1"},
         .transforms =
             Steps{decayRate,
                   {Unreproduced, "token_embd output attn_q attn_k attn_v attn_output ffn_gate ffn_down ssm_in ssm_out",
                    "multiplies it by a setting"}}},
        {.identity = {"plamo"},
         .transforms = Steps{{Unreproduced, "attn_q attn_output", "reorders the attention heads"}}},
        {.identity = {"plamo2 plamo3"}, .transforms = plamo, .mlxTransforms = onlyRenames},
        {.identity = {"rwkv6 rwkv7"},
         .transforms = Steps{timeMix, {Rename, "post_attention_layernorm", "attn_norm_2"}}},
        {.identity = {"rwkv6qwen2 arwkv7"}, .transforms = Steps{timeMix}},
        {.identity = {"metis16"},
         .transforms = Steps{{Unreproduced,
                              "mixer.impl.mixer.A_log mixer.pass_gates depth_memory.* continuation.* stream_embeddings",
                              "computes other tensors from it"}},
         .constraints = {.unquantized = "depth_mem_ cont_ stream_embd attn_pass_lora ffn_exp_embd hc_"}},
        {.identity = {"zaya1"},
         .transforms = Steps{{Unreproduced, "*v_proj_* *conv*", "joins or regroups it"}},
         .constraints = {.unquantized = "ffn_router_ cca_conv_grp"}},
    };
}

} // namespace ws::families
