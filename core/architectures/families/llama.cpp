#include "core/architectures/common.h"

namespace ws::families {
namespace {

constexpr std::string_view llamaDefaults =
    R"({"vocab_size": 32000, "num_hidden_layers": 32, "max_position_embeddings": 2048, )"
    R"("hidden_size": 4096, "intermediate_size": 11008, "num_attention_heads": 32, "rms_norm_eps": 1e-06, )"
    R"("rope_theta": 10000.0})";
constexpr std::string_view mistralDefaults =
    R"({"vocab_size": 32000, "num_hidden_layers": 32, "max_position_embeddings": 131072, )"
    R"("hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32, )"
    R"("num_key_value_heads": 8, "rms_norm_eps": 1e-06, "rope_theta": 10000.0, "sliding_window": 4096})";
constexpr std::string_view mixtralDefaults =
    R"({"vocab_size": 32000, "num_hidden_layers": 32, "max_position_embeddings": 131072, )"
    R"("hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32, )"
    R"("num_key_value_heads": 8, "rms_norm_eps": 1e-05, "rope_theta": 1000000.0, "num_local_experts": 8, )"
    R"("num_experts_per_tok": 2})";
constexpr std::string_view ministralDefaults =
    R"({"vocab_size": 131072, "num_hidden_layers": 34, "max_position_embeddings": 262144, )"
    R"("hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32, )"
    R"("num_key_value_heads": 8, "rms_norm_eps": 1e-05, "rope_theta": 10000.0, "head_dim": 128, )"
    R"("rope_parameters": {"rope_type": "yarn", "rope_theta": 1000000.0, "factor": 16.0, )"
    R"("original_max_position_embeddings": 16384, "beta_fast": 32.0, "beta_slow": 1.0, )"
    R"("mscale_all_dim": 1.0, "mscale": 1.0, "llama_4_scaling_beta": 0.1}})";
constexpr std::string_view graniteDefaults =
    R"({"vocab_size": 32000, "num_hidden_layers": 32, "max_position_embeddings": 2048, )"
    R"("hidden_size": 4096, "intermediate_size": 11008, "num_attention_heads": 32, "rms_norm_eps": 1e-06, )"
    R"("rope_theta": 10000.0, "attention_multiplier": 1.0, "embedding_multiplier": 1.0, )"
    R"("residual_multiplier": 1.0, "logits_scaling": 1.0})";

void translateLlama(Translation& config) {
    config.setCount("rope.dimension_count", config.headSize());
    if (hasWord("mistral mixtral", config.modelType()))
        noteIgnoredWindow(config);
    translateDecoder(config);
}

void translateMistral3(Translation& config) {
    if (config.modelType() != "ministral3")
        return translateLlama(config);
    config.setCount("rope.dimension_count", config.headSize());
    noteIgnoredWindow(config);
    translateRope(config, config.headSize(), Yarn::Mistral);
    // Queries grow with the logarithm of how often the original context has been filled.
    config.setReal("attention.temperature_scale", config.number(ropeFields("llama_4_scaling_beta")));
    config.setCount("rope.scaling.original_context_length",
                    config.count(ropeFields("original_max_position_embeddings")));
}

Outline llamaOutline() {
    return decoderOutline({
        {outside, "rope_freqs", "", {frequencies}, Never, Optional},
        {outside, "rope_factors_long", "", {frequencies}, Never, Optional},
        {outside, "rope_factors_short", "", {frequencies}, Never, Optional},
        {layer, "attn_output", "self_attn.o_proj", {width, queries}, Optional},
        {denseLayer, "ffn_gate", "mlp.gate_proj", {feedForward, width}, Optional},
        {denseLayer, "ffn_up", "mlp.up_proj", {feedForward, width}, Optional},
        {denseLayer, "ffn_down", "mlp.down_proj", {width, feedForward}, Optional},
        {expertLayer, "ffn_gate_inp", "block_sparse_moe.gate", {experts, width}},
        {expertLayer, "ffn_gate_exps", "block_sparse_moe.experts.#.w1", {experts, feedForward, width}},
        {expertLayer, "ffn_up_exps", "block_sparse_moe.experts.#.w3", {experts, feedForward, width}},
        {expertLayer, "ffn_down_exps", "block_sparse_moe.experts.#.w2", {experts, width, feedForward}},
    });
}

} // namespace

void describeLlama(Descriptions& family) {
    const Steps paired{pairedQueriesAndKeys};
    family.architectures = {
        {.identity = {"llama"},
         .config = {{{"llama", llamaDefaults}, {"mistral", mistralDefaults}, {"mixtral", mixtralDefaults}},
                    decoderSettings(
                        {{"expert_count", "num_local_experts"}, {"expert_used_count", "num_experts_per_tok"}}),
                    decoderAssumptions(),
                    translateLlama},
         .outline = llamaOutline(),
         .transforms = paired,
         .constraints = {.scaled = "output attn_q attn_k attn_v attn_output ffn_gate_exps ffn_up_exps ffn_down_exps",
                         .scaledAfterBias = "ffn_gate ffn_up ffn_down",
                         .layersOf70B = 80,
                         .is70BOnlyWithSharedKeys = true}},
        // Mistral Small 3.1 holds a `mistral`, and has been converted under both names.
        {.identity = {.gguf = "mistral3", .siblings = "llama"},
         .config = {{{"ministral3", ministralDefaults}, {"mistral", mistralDefaults}},
                    decoderSettings(),
                    decoderAssumptions(),
                    translateMistral3},
         .outline = llamaOutline(),
         .transforms = paired,
         .constraints = {.scaled = headAndAttention}},
        {.identity = {"granite"},
         .config = {{{"granite", graniteDefaults}},
                    decoderSettings({{"attention.scale", "attention_multiplier", Real},
                                     {"embedding_scale", "embedding_multiplier", Real},
                                     {"residual_scale", "residual_multiplier", Real},
                                     {"logit_scale", "logits_scaling", Real}}),
                    decoderAssumptions(),
                    translateLlama},
         .outline = llamaOutline(),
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
        {"lightonocr voxtral_rt", paired},
        {"llama4 cogvlm internvl janus_pro granite4_vision minicpmv4_6 minicpmv4_7 minicpm_ocr_1_0", onlyRenames},
    };
}

} // namespace ws::families
