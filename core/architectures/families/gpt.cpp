#include "core/architectures/common.h"

namespace ws::families {
namespace {

constexpr std::string_view gpt2Defaults =
    R"({"vocab_size": 50257, "n_layer": 12, "n_positions": 1024, "n_embd": 768, "n_head": 12, )"
    R"("layer_norm_epsilon": 1e-05})";
constexpr std::string_view gptOssDefaults =
    R"({"vocab_size": 201088, "num_hidden_layers": 36, "max_position_embeddings": 131072, )"
    R"("hidden_size": 2880, "intermediate_size": 2880, "num_attention_heads": 64, )"
    R"("num_key_value_heads": 8, "rms_norm_eps": 1e-05, "rope_theta": 150000.0, "head_dim": 64, )"
    R"("num_local_experts": 128, "num_experts_per_tok": 4, "sliding_window": 128, )"
    R"("rope_parameters": {"rope_type": "yarn", "factor": 32.0, "beta_fast": 32.0, "beta_slow": 1.0, )"
    R"("truncate": false, "original_max_position_embeddings": 4096}})";

void translateGpt2(Translation& config) {
    config.setCount("feed_forward_length", config.count("n_inner", 4 * config.known("embedding_length")));
}

Outline gpt2Outline() {
    return {"transformer.h.",
            {
                {outside, "token_embd", "transformer.wte", {vocabulary, width}},
                {outside, "position_embd", "transformer.wpe", {setting("context_length"), width}},
                {outside, "output_norm", "transformer.ln_f", {width}, Always},
                {outside, "output", "lm_head", {vocabulary, width}, Never, Optional},
                {layer, "attn_norm", "ln_1", {width}, Always},
                {layer, "attn_qkv", "attn.c_attn", {queriesKeysValues, width}, Always},
                {layer, "attn_output", "attn.c_proj", {width, queries}, Always},
                {layer, "ffn_norm", "ln_2", {width}, Always},
                {layer, "ffn_up", "mlp.c_fc", {feedForward, width}, Always},
                {layer, "ffn_down", "mlp.c_proj", {width, feedForward}, Always},
            }};
}

void translateGptOss(Translation& config) {
    const auto isEven = [](uint64_t index) { return index % 2 == 0; };
    const auto period = periodOf(config.layersOfType("layer_types", "sliding_attention", "full_attention", isEven));
    if (!period)
        config.departures << msg("the full attention layers are not evenly spaced, as llama.cpp takes them to be");
    else if (*period != 2)
        config.setCount("attention.sliding_window_pattern", *period);
    translateDecoder(config);
    if (period == 1)
        fail("No layer has a sliding window, and llama.cpp does not run gpt-oss without one.");
}

Rows gptOssRows() {
    const Size gateAndUp = times(fixed(2), expertFeedForward);
    return {
        {layer, "attn_output", "self_attn.o_proj", {width, queries}, Always},
        parameter(layer, "attn_sinks.weight", "self_attn.sinks", {heads}),
        {layer, "post_attention_norm", "post_attention_layernorm", {width}},
        {layer, "ffn_gate_inp", "mlp.router", {experts, width}, Always},
        {layer, "ffn_gate_exps", "", {experts, expertFeedForward, width}, Always},
        {layer, "ffn_up_exps", "", {experts, expertFeedForward, width}, Always},
        {layer, "ffn_down_exps", "", {experts, width, expertFeedForward}, Always},
        parameter(layer, "", "mlp.experts.gate_up_proj", {experts, gateAndUp, width}),
        parameter(layer, "", "mlp.experts.gate_up_proj_bias", {experts, gateAndUp}),
        parameter(layer, "", "mlp.experts.down_proj", {experts, width, expertFeedForward}),
        parameter(layer, "", "mlp.experts.down_proj_bias", {experts, width}),
    };
}

} // namespace

void describeGpt(Descriptions& family) {
    const Step conv1dLinears{Transpose, "attn.c_attn attn.c_proj mlp.c_fc mlp.c_fc2 mlp.c_proj"};
    const Step ungrouped{UngroupQkv, "attn_qkv"};
    family.architectures = {
        {.identity = {"gpt2"},
         .config = {{{"gpt2", gpt2Defaults}},
                    {{"vocab_size", "vocab_size"},
                     {"block_count", "n_layer"},
                     {"context_length", "n_positions n_ctx"},
                     {"embedding_length", "n_embd"},
                     {"feed_forward_length", "n_inner"},
                     {"attention.head_count", "n_head"},
                     {"attention.layer_norm_epsilon", "layer_norm_epsilon", Real}},
                    {{"activation_function", "gelu_new gelu_pytorch_tanh gelu_fast"},
                     {"scale_attn_weights", "true"},
                     {"scale_attn_by_inverse_layer_idx", "false"}},
                    translateGpt2},
         .outline = gpt2Outline(),
         .transforms = Steps{conv1dLinears},
         .mlxTransforms = Steps{conv1dLinears},
         .constraints = {.scaled = "output attn_qkv attn_output"}},
        {.identity = {"jais"},
         .transforms = Steps{conv1dLinears, {Unreproduced, "token_embd output", "multiplies it by a setting"}}},
        {.identity = {"jais2"},
         .transforms = onlyRenames,
         .constraints = {.withoutAdapters = "attn_output ffn_down", .layersOf70B = 68}},
        {.identity = {"gptneox bloom"}, .transforms = Steps{ungrouped}},
        {.identity = {"falcon"},
         .transforms = Steps{ungrouped, {Rename, "post_attention_layernorm", "attn_norm_2"}},
         .constraints = {.hasLeanMix = true}},
        {.identity = {"starcoder starcoder2 codeshell mpt stablelm"}, .transforms = onlyRenames},
        {.identity = {"refact"}, .transforms = Steps{{Unreproduced, "mlp.gate_up_proj attn.kv", "cuts it up"}}},
        {.identity = {"gpt-oss"},
         .config = {{{"gpt_oss", gptOssDefaults}},
                    decoderSettings({{"expert_count", "num_local_experts num_experts"},
                                     {"expert_used_count", "num_experts_per_tok"},
                                     {"expert_feed_forward_length", "intermediate_size"},
                                     {"attention.sliding_window", "sliding_window"}}),
                    {{"swiglu_limit", "7"}, {"swiglu_alpha", "1.702"}},
                    translateGptOss},
         .outline = decoderOutline(gptOssRows(), "ffn_norm ffn_gate ffn_up ffn_down"),
         .transforms = Steps{ownAttentionNorm,
                             {Transpose, "*experts.gate_up_proj *experts.down_proj"},
                             {AlternateGateUp, "ffn_gate_up_exps"}},
         .mlxTransforms = onlyRenames,
         .constraints = {.scaled = headAndAttention}},
    };
}

} // namespace ws::families
