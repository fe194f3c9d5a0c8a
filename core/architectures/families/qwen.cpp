#include "core/architectures/common.h"

namespace ws::families {

void describeQwen(Descriptions& family) {
    const OutlineRow queryNorm{Layer, "attn_q_norm", "self_attn.q_norm", {Head}};
    const OutlineRow keyNorm{Layer, "attn_k_norm", "self_attn.k_norm", {Head}};
    const Step shifted{.kind = Shift, .modules = "*norm ple.norm_*", .amount = 1, .except = "linear_attn.norm"};
    const Step regrouped{.kind = Unreproduced,
                         .modules = "linear_attn.*",
                         .text = "regroups the linear attention",
                         .except = "linear_attn.norm"};
    const Step gatedQueries{FuseGatedQueries, "attn_qkv"};
    const Steps inMlx{
        {.kind = Shift, .modules = "input_layernorm post_attention_layernorm norm *.q_norm *.k_norm", .amount = 1}};
    family.architectures = {
        {.identity = {.gguf = "qwen2",
                      .defaults = {{"qwen2",
                                    R"({"vocab_size": 151936, "num_hidden_layers": 32, )"
                                    R"("max_position_embeddings": 32768, "hidden_size": 4096, )"
                                    R"("intermediate_size": 22016, "num_attention_heads": 32, )"
                                    R"("num_key_value_heads": 32, "rms_norm_eps": 1e-06, "rope_theta": 10000.0})"}}},
         .settings = decoderSettings(),
         .outline = decoderOutline({{Outside, "output", "lm_head", {Vocabulary, Width}, Optional, Optional}}),
         .transforms = onlyRenames,
         .constraints = {.scaled = headAndAttention, .layersOf70B = 80}},
        {.identity = {.gguf = "qwen3",
                      .defaults = {{"qwen3", R"({"vocab_size": 151936, "num_hidden_layers": 32, )"
                                             R"("max_position_embeddings": 32768, "hidden_size": 4096, )"
                                             R"("intermediate_size": 22016, "num_attention_heads": 32, )"
                                             R"("num_key_value_heads": 32, "head_dim": 128, "rms_norm_eps": 1e-06, )"
                                             R"("rope_theta": 10000.0})"}}},
         .settings = decoderSettings(),
         .outline = decoderOutline({queryNorm, keyNorm}),
         .transforms = onlyRenames,
         .constraints = {.scaled = headAndAttention, .scaledAfterBias = "ffn_gate ffn_up ffn_down"}},
        {.identity =
             {.gguf = "qwen3moe",
              .defaults = {{"qwen3_moe",
                            R"({"vocab_size": 151936, "num_hidden_layers": 24, )"
                            R"("max_position_embeddings": 32768, "hidden_size": 2048, )"
                            R"("intermediate_size": 6144, "num_attention_heads": 32, "num_key_value_heads": 4, )"
                            R"("rms_norm_eps": 1e-06, "num_local_experts": 128, "num_experts_per_tok": 8, )"
                            R"("moe_intermediate_size": 768, "rope_theta": 10000.0})"}}},
         .settings = decoderSettings({{"expert_count", "num_experts num_local_experts"},
                                      {"expert_used_count", "num_experts_per_tok"},
                                      {"expert_feed_forward_length", "moe_intermediate_size"}}),
         .outline = decoderOutline({
             queryNorm,
             keyNorm,
             {ExpertLayer, "ffn_gate_inp", "mlp.gate", {Experts, Width}},
             {ExpertLayer, "ffn_gate_exps", "mlp.experts.#.gate_proj", {Experts, ExpertFeedForward, Width}},
             {ExpertLayer, "ffn_up_exps", "mlp.experts.#.up_proj", {Experts, ExpertFeedForward, Width}},
             {ExpertLayer, "ffn_down_exps", "mlp.experts.#.down_proj", {Experts, Width, ExpertFeedForward}},
         }),
         .transforms = onlyRenames,
         .constraints = {.scaled = "output attn_q attn_k attn_v attn_output ffn_gate_exps ffn_up_exps ffn_down_exps"}},
        {.identity = {"qwen2vl", "qwen2_5_omni"}, .transforms = onlyRenames},
        {.identity = {"qwen qwen2moe qwen3vl dream llada-moe rnd1 dots1 flint grovemoe mellum"},
         .transforms = onlyRenames},
        {.identity = {"sensenova_u1"},
         .transforms = Steps{{Unreproduced, "attn_q_norm attn_k_norm", "joins two norms"}}},
        {.identity = {"qwen3vlmoe"}, .transforms = Steps{{MaybeTranspose, "*experts.gate_up_proj *experts.down_proj"}}},
        {.identity = {"qwen3next"},
         .transforms = Steps{shifted,
                             ownAttentionNorm,
                             decayRate,
                             gatedQueries,
                             {Unreproduced, "linear_attn.in_proj_qkvz", "regroups the linear attention"}},
         .mlxTransforms = inMlx},
        {.identity = {"qwen35 qwen35moe"},
         .transforms = Steps{shifted, ownAttentionNorm, regrouped, gatedQueries},
         .mlxTransforms = inMlx},
        {.identity = {"clover_moe"}, .transforms = Steps{shifted, ownAttentionNorm, regrouped}},
        {.identity = {"qwen4exp"}, .transforms = Steps{shifted, regrouped}},
        {.identity = {"vllm-decision2"}, .constraints = {.unquantized = "decision."}},
    };
    family.projectors = {
        {"qwen2vl_merger qwen2.5vl_merger qwen2.5o qwen3vl_merger qwen2a qwen3a ling3vl exaone4_5 youtuvl",
         onlyRenames},
        {"dots_ocr", Steps{{Rename, "mlp.fc1", "ffn_gate"}, {Rename, "mlp.fc3", "ffn_up"}}},
        {"magevl", Steps{{Unreproduced, "self_attn.qkv", "permutes the queries and keys"}}},
    };
}

} // namespace ws::families
