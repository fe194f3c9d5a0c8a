#include "core/architectures/common.h"

#include "core/base/parse_number.h"

namespace ws::families {
namespace {

constexpr std::string_view gemma3Defaults =
    R"({"vocab_size": 262208, "num_hidden_layers": 26, "max_position_embeddings": 131072, )"
    R"("hidden_size": 2304, "intermediate_size": 9216, "num_attention_heads": 8, "num_key_value_heads": 4, )"
    R"("rms_norm_eps": 1e-06, "rope_theta": 1000000.0, "head_dim": 256, "rope_local_base_freq": 10000.0, )"
    R"("sliding_window": 4096, "sliding_window_pattern": 6, "query_pre_attn_scalar": 256})";
constexpr std::string_view gemma4Defaults =
    R"({"vocab_size": 262144, "num_hidden_layers": 30, "max_position_embeddings": 131072, )"
    R"("hidden_size": 2304, "intermediate_size": 9216, "num_attention_heads": 8, "num_key_value_heads": 4, )"
    R"("rms_norm_eps": 1e-06, "rope_theta": 1000000.0, "head_dim": 256, "global_head_dim": 512, )"
    R"("rope_local_base_freq": 10000.0, "sliding_window": 512, "hidden_size_per_layer_input": 256, )"
    R"("num_kv_shared_layers": 0, "rope_parameters": {"full_attention": {"rope_type": "proportional", )"
    R"("partial_rotary_factor": 0.25}}})";

std::vector<bool> windowedLayers(const Translation& config) {
    const uint64_t period = std::max<uint64_t>(config.count("sliding_window_pattern", 6), 1);
    return config.layersOfType("layer_types", "sliding_attention", "full_attention",
                               [=](uint64_t index) { return (index + 1) % period != 0; });
}

void translateGemma3(Translation& config) {
    const std::optional<uint64_t> period = periodOf(windowedLayers(config));
    if (!period)
        config.departures << msg("the full attention layers are not evenly spaced, as llama.cpp takes them to be");
    else if (*period == 1)
        config.keys.remove("attention.sliding_window");
    else if (*period != 6)
        config.setCount("attention.sliding_window_pattern", *period);
    if (period > config.layers())
        config.notices << msg(
            "Every layer has a sliding window. llama.cpp b9222 aborts on that, and later ones run it.");
    // llama.cpp knows the one size that scales its queries otherwise by the number of its layers.
    constexpr uint64_t layersOf27B = 62;
    const std::string scalar = std::to_string(config.layers() == layersOf27B ? config.known("embedding_length") /
                                                                                   config.known("attention.head_count")
                                                                             : config.headSize());
    config.assume({"query_pre_attn_scalar", scalar});
    if (config.field("attn_logit_softcapping").exists())
        config.departures << msg("attn_logit_softcapping is set, and llama.cpp does not apply it");
    translateDecoder(config);
}

/// What the full attention layers have in place of a setting. Older configs name it `global`, and newer ones list it
/// for each layer.
uint64_t ofFullLayers(const Translation& config, std::string_view field, uint64_t global,
                      const std::vector<bool>& isWindowed) {
    const Json overrides = config.field("per_layer_config");
    for (const Json each : overrides.children()) {
        const size_t index = parseNumber<size_t>(each.key()).value_or(isWindowed.size());
        if (const std::optional<uint64_t> own = each[field].count();
            own && index < isWindowed.size() && !isWindowed[index])
            return *own;
    }
    return overrides.exists() ? config.count(field) : global;
}

void translateGemma4Layers(Translation& config) {
    std::vector<bool> isWindowed = windowedLayers(config);
    // transformers overrules the config here.
    isWindowed.back() = false;
    const bool areKeysValues = config.flag("attention_k_eq_v");
    const uint64_t keyHeads = config.known("attention.head_count_kv");
    const uint64_t fullKeyHeads =
        ofFullLayers(config, "num_key_value_heads",
                     areKeysValues ? config.count("num_global_key_value_heads", keyHeads) : keyHeads, isWindowed);
    const uint64_t fullHead =
        ofFullLayers(config, "head_dim", config.count("global_head_dim", config.headSize()), isWindowed);
    const uint64_t length = config.count("intermediate_size");
    const bool isDoubled = config.flag("use_double_wide_mlp");
    std::vector<uint64_t> lengths;
    std::vector<uint64_t> keyHeadCounts;
    std::vector<bool> hasValues;
    for (size_t index = 0; index < isWindowed.size(); ++index) {
        const bool sharesKeys = index + config.count("num_kv_shared_layers", 0) >= isWindowed.size();
        lengths.push_back(sharesKeys && isDoubled ? 2 * length : length);
        keyHeadCounts.push_back(isWindowed[index] ? keyHeads : fullKeyHeads);
        hasValues.push_back(isWindowed[index] || !areKeysValues);
    }
    config.setFlags("attention.sliding_window_pattern", isWindowed);
    config.setFlags("~has_values", hasValues);
    config.setFlag("~has_layer_scalar", true);
    if (isDoubled)
        config.setCounts("feed_forward_length", lengths);
    if (fullKeyHeads != keyHeads)
        config.setCounts("attention.head_count_kv", keyHeadCounts);
    for (const char* key : {"attention.key_length", "attention.value_length", "rope.dimension_count"}) {
        config.setCount(key, fullHead);
        config.setCount(std::string(key) + "_swa", config.headSize());
    }
}

void translateGemma4(Translation& config) {
    config.setCount("embedding_length_per_layer_input", config.count("hidden_size_per_layer_input", 0));
    if (config.flag("enable_moe_block")) {
        config.setCount("expert_count", config.count("num_experts"));
        config.setCount("expert_used_count", config.count("top_k_experts"));
        config.setCount("expert_feed_forward_length", config.count("expert_intermediate_size moe_intermediate_size"));
    }
    translateGemma4Layers(config);

    // Only the fastest frequencies of a full layer turn. A huge divisor holds the others still.
    const uint64_t pairs = std::min<uint64_t>(config.known("attention.key_length") / 2, 1 << 16);
    const double share = std::min(config.number(ropeFields("partial_rotary_factor"), 1), 1.0);
    std::vector<float>& divisors = config.tables["rope_freqs.weight"];
    divisors.assign(static_cast<size_t>(share * static_cast<double>(pairs)), 1);
    divisors.resize(pairs, 1e30F);
    config.assume({ropeFields("rope_type"), "proportional"});
    config.assume({ropeFields("factor"), "1"});
}

Rows gemma3Rows() {
    return headNorms() + Rows{{layer, "post_attention_norm", "post_attention_layernorm", {width}},
                              {layer, "ffn_norm", "pre_feedforward_layernorm", {width}},
                              {layer, "post_ffw_norm", "post_feedforward_layernorm", {width}}};
}

bool hasOwnKeys(const LayerSettings& model) {
    return model.layer + model.count("attention.shared_kv_layers") < model.count("block_count");
}

Rows gemma4Rows() {
    // Checkpoints may keep the keys and values of a layer that takes another's.
    const Place withKeys = where(hasOwnKeys, layer, Optional);
    return {
        {outside, "rope_freqs", "", {frequencies}},
        {layer, "attn_q", "self_attn.q_proj", {queries, width}},
        {withKeys, "attn_k", "self_attn.k_proj", {keys, width}},
        {where(isSet("~has_values"), withKeys, Optional), "attn_v", "self_attn.v_proj", {keys, width}},
        {layer, "attn_q_norm", "self_attn.q_norm", {head}},
        {withKeys, "attn_k_norm", "self_attn.k_norm", {head}},
        {layer, "post_attention_norm", "post_attention_layernorm", {width}},
        {layer, "ffn_norm", "pre_feedforward_layernorm", {width}},
        {layer, "ffn_gate", "mlp.gate_proj", {feedForward, width}},
        {layer, "ffn_up", "mlp.up_proj", {feedForward, width}},
        {layer, "ffn_down", "mlp.down_proj", {width, feedForward}},
        {layer, "post_ffw_norm", "post_feedforward_layernorm", {width}},
        parameter(where(isSet("~has_layer_scalar"), layer, Optional), "layer_output_scale.weight", "layer_scalar",
                  {fixed(1)}),
    };
}

/// The small models look up a further embedding for each layer.
Rows gemma4LayerInputs() {
    constexpr std::string_view key = "embedding_length_per_layer_input";
    const Place once = where(isSet(key), outside);
    const Place each = where(isSet(key));
    const Size ofAll = times(setting(key), setting("block_count"));
    return {
        {once, "per_layer_token_embd", "model.embed_tokens_per_layer", {vocabulary, ofAll}},
        {once, "per_layer_model_proj", "model.per_layer_model_projection", {ofAll, width}},
        {once, "per_layer_proj_norm", "model.per_layer_projection_norm", {setting(key)}},
        {each, "inp_gate", "per_layer_input_gate", {setting(key), width}},
        {each, "proj", "per_layer_projection", {width, setting(key)}},
        {each, "post_norm", "post_per_layer_input_norm", {width}},
    };
}

/// These work beside the dense network.
Rows gemma4Experts() {
    return {
        {expertLayer, "ffn_gate_inp", "router.proj", {experts, width}},
        parameter(expertLayer, "ffn_gate_inp.scale", "router.scale", {width}),
        parameter(expertLayer, "ffn_down_exps.scale", "router.per_expert_scale", {experts}),
        parameter(expertLayer, "ffn_gate_up_exps.weight", "experts.gate_up_proj",
                  {experts, times(fixed(2), expertFeedForward), width}),
        parameter(expertLayer, "ffn_down_exps.weight", "experts.down_proj", {experts, width, expertFeedForward}),
        {expertLayer, "pre_ffw_norm_2", "pre_feedforward_layernorm_2", {width}},
        {expertLayer, "post_ffw_norm_1", "post_feedforward_layernorm_1", {width}},
        {expertLayer, "post_ffw_norm_2", "post_feedforward_layernorm_2", {width}},
    };
}

} // namespace

void describeGemma(Descriptions& family) {
    const Steps fourShiftedNorms{normsPlusOne, ownAttentionNorm};
    const std::vector<Setting> settings{
        {"attention.sliding_window", "sliding_window"},
        {"final_logit_softcapping", "final_logit_softcapping", Real},
        {"rope.freq_base", "rope_parameters.full_attention.rope_theta rope_theta", Real},
        {"rope.freq_base_swa", "rope_parameters.sliding_attention.rope_theta rope_local_base_freq", Real}};
    std::vector<Setting> settingsOf4 = decoderSettings(settings, "attention.key_length attention.value_length");
    settingsOf4.push_back({"attention.shared_kv_layers", "num_kv_shared_layers"});
    const std::vector<Assumption> assumed{{"hidden_activation", "gelu_pytorch_tanh"},
                                          {"use_bidirectional_attention", "false vision"},
                                          {"rope_parameters.sliding_attention.rope_type", "default"}};
    family.architectures = {
        {.identity = {"gemma"}, .transforms = Steps{normsPlusOne}, .mlxTransforms = onlyRenames},
        {.identity = {"gemma2"}, .transforms = fourShiftedNorms, .mlxTransforms = onlyRenames},
        {.identity = {"gemma3"},
         .config = {{{"gemma3 gemma3_text", gemma3Defaults}}, decoderSettings(settings), assumed, translateGemma3},
         .outline = decoderOutline(gemma3Rows()),
         .transforms = fourShiftedNorms,
         .mlxTransforms = onlyRenames,
         .constraints = {.scaled = headAndAttention}},
        {.identity = {.gguf = "gemma-embedding", .siblings = "gemma3"}, .transforms = fourShiftedNorms},
        {.identity = {"gemma3n"}, .transforms = Steps{ownAttentionNorm}, .structure = {.hasProjectorPerTower = true}},
        {.identity = {"gemma4"},
         .config = {{{"gemma4 gemma4_text", gemma4Defaults}}, settingsOf4, assumed, translateGemma4},
         .outline = decoderOutline(gemma4Rows() + gemma4LayerInputs() + gemma4Experts()),
         .transforms = Steps{ownAttentionNorm},
         .constraints = {.scaled = "output attn_q attn_k attn_v attn_output ffn_gate_exps ffn_up_exps",
                         .scaledAfterBias = "ffn_gate ffn_up ffn_down",
                         .learnedScales = "ffn_down_exps ffn_gate_inp"},
         .structure = {.hasProjectorPerTower = true},
         .tokens = {.model = "gemma4",
                    .shown =
                        R"(<|channel> <channel|> <|tool_call> <tool_call|> <|tool_response> <tool_response|> <|"|>)"}},
        {.identity = {.gguf = "gemma4-assistant gemma-embedding2", .siblings = "gemma4"},
         .transforms = Steps{ownAttentionNorm}},
    };
}

} // namespace ws::families
