#include "core/architectures/common.h"

namespace ws::families {

void describeLlama(Descriptions& family) {
    const std::vector<Setting> experts{{"expert_count", "num_local_experts"},
                                       {"expert_used_count", "num_experts_per_tok"}};
    const Outline outline = decoderOutline({
        {Outside, "rope_freqs", "", {Frequencies}, Never, Optional},
        {Outside, "rope_factors_long", "", {Frequencies}, Never, Optional},
        {Outside, "rope_factors_short", "", {Frequencies}, Never, Optional},
        {Layer, "attn_output", "self_attn.o_proj", {Width, Queries}, Optional},
        {DenseLayer, "ffn_gate", "mlp.gate_proj", {FeedForward, Width}, Optional},
        {DenseLayer, "ffn_up", "mlp.up_proj", {FeedForward, Width}, Optional},
        {DenseLayer, "ffn_down", "mlp.down_proj", {Width, FeedForward}, Optional},
        {ExpertLayer, "ffn_gate_inp", "block_sparse_moe.gate", {Experts, Width}},
        {ExpertLayer, "ffn_gate_exps", "block_sparse_moe.experts.#.w1", {Experts, FeedForward, Width}},
        {ExpertLayer, "ffn_up_exps", "block_sparse_moe.experts.#.w3", {Experts, FeedForward, Width}},
        {ExpertLayer, "ffn_down_exps", "block_sparse_moe.experts.#.w2", {Experts, Width, FeedForward}},
    });
    const Steps paired{pairedQueriesAndKeys};
    family.architectures = {
        {.identity =
             {.gguf = "llama",
              .defaults = {{"llama",
                            R"({"vocab_size": 32000, "num_hidden_layers": 32, "max_position_embeddings": 2048, )"
                            R"("hidden_size": 4096, "intermediate_size": 11008, "num_attention_heads": 32, )"
                            R"("rms_norm_eps": 1e-06, "rope_theta": 10000.0})"},
                           {"mistral", R"({"vocab_size": 32000, "num_hidden_layers": 32, )"
                                       R"("max_position_embeddings": 131072, "hidden_size": 4096, )"
                                       R"("intermediate_size": 14336, "num_attention_heads": 32, )"
                                       R"("num_key_value_heads": 8, "rms_norm_eps": 1e-06, "rope_theta": 10000.0})"},
                           {"mixtral", R"({"vocab_size": 32000, "num_hidden_layers": 32, )"
                                       R"("max_position_embeddings": 131072, "hidden_size": 4096, )"
                                       R"("intermediate_size": 14336, "num_attention_heads": 32, )"
                                       R"("num_key_value_heads": 8, "rms_norm_eps": 1e-05, "num_local_experts": 8, )"
                                       R"("num_experts_per_tok": 2, "rope_theta": 1000000.0})"}}},
         .settings = decoderSettings(experts),
         .outline = outline,
         .transforms = paired,
         .constraints = {.scaled = "output attn_q attn_k attn_v attn_output ffn_gate_exps ffn_up_exps ffn_down_exps",
                         .scaledAfterBias = "ffn_gate ffn_up ffn_down",
                         .layersOf70B = 80,
                         .is70BOnlyWithSharedKeys = true}},
        // Mistral Small 3.1 holds a `mistral`, and has been converted under both names.
        {.identity = {.gguf = "mistral3",
                      .siblings = "llama",
                      .defaults = {{"ministral3",
                                    R"({"vocab_size": 131072, "num_hidden_layers": 34, )"
                                    R"("max_position_embeddings": 262144, "hidden_size": 4096, )"
                                    R"("intermediate_size": 14336, "num_attention_heads": 32, )"
                                    R"("num_key_value_heads": 8, "head_dim": 128, "rms_norm_eps": 1e-05, )"
                                    R"("rope_theta": 1000000.0})"}}},
         .settings = decoderSettings(),
         .outline = outline,
         .transforms = paired,
         .constraints = {.scaled = headAndAttention}},
        {.identity =
             {.gguf = "granite",
              .defaults = {{"granite",
                            R"({"vocab_size": 32000, "num_hidden_layers": 32, "max_position_embeddings": 2048, )"
                            R"("hidden_size": 4096, "intermediate_size": 11008, "num_attention_heads": 32, )"
                            R"("rms_norm_eps": 1e-06, "attention_multiplier": 1.0, )"
                            R"("embedding_multiplier": 1.0, "residual_multiplier": 1.0, "logits_scaling": 1.0, )"
                            R"("rope_theta": 10000.0})"}}},
         .settings = decoderSettings({{"attention.scale", "attention_multiplier"},
                                      {"embedding_scale", "embedding_multiplier"},
                                      {"residual_scale", "residual_multiplier"},
                                      {"logit_scale", "logits_scaling"}}),
         .outline = outline,
         .transforms = paired,
         .constraints = {.scaled = headAndAttention}},
        {.identity = {"smollm3"}, .transforms = paired, .constraints = {.scaled = headAndAttention}},
        {.identity = {.gguf = "llama-embed", .siblings = "llama"}, .transforms = paired},
        {.identity = {"deci", "nemotron-nas"}, .transforms = paired, .constraints = {.layersOf70B = 80}},
        {.identity = {"arcee cogvlm llada minicpm nanbeige xverse granitemoe granite_swa"}, .transforms = paired},
        {.identity = {"granitehybrid"}, .transforms = Steps{pairedQueriesAndKeys, decayRate}},
        {.identity = {"graniteswitch"},
         .transforms = Steps{{Unreproduced, "self_attn.qkv_proj*", "permutes them within one tensor"}}},
        {.identity = {"arctic"},
         .transforms = Steps{pairedQueriesAndKeys, {Rename, "post_attention_layernorm", "ffn_norm_exps"}}},
        {.identity = {"chameleon"}, .transforms = Steps{{PairRows, "attn_q attn_k attn_q_norm attn_k_norm"}}},
        {.identity = {"baichuan"}, .transforms = Steps{{SplitQkv, "attn_qkv"}, pairedQueriesAndKeys}},
        {.identity = {"internlm2"}, .transforms = Steps{{SplitQkvByGroup, "attn_qkv"}, pairedQueriesAndKeys}},
        {.identity = {"llama4"}, .transforms = Steps{{Transpose, "*experts.gate_up_proj *experts.down_proj"}}},
        {.identity = {"apertus mistral4 mistral-large4 minicpm3"}, .transforms = onlyRenames},
        {.identity = {"mllama"}, .structure = {.unpredictedTokens = 8}},
    };
    family.projectors = {
        {"pixtral lightonocr", paired, "pixtral"},
        {"voxtral_rt", paired},
        {"llama4 cogvlm internvl janus_pro granite4_vision minicpmv4_6 minicpmv4_7 minicpm_ocr_1_0 idefics3",
         onlyRenames},
    };
}

} // namespace ws::families
