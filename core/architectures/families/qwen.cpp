#include "core/architectures/common.h"

namespace ws::families {
namespace {

constexpr std::string_view qwen2Defaults =
    R"({"vocab_size": 151936, "num_hidden_layers": 32, "max_position_embeddings": 32768, )"
    R"("hidden_size": 4096, "intermediate_size": 22016, "num_attention_heads": 32, )"
    R"("num_key_value_heads": 32, "rms_norm_eps": 1e-06, "rope_theta": 10000.0})";
constexpr std::string_view qwen3Defaults =
    R"({"vocab_size": 151936, "num_hidden_layers": 32, "max_position_embeddings": 32768, )"
    R"("hidden_size": 4096, "intermediate_size": 22016, "num_attention_heads": 32, )"
    R"("num_key_value_heads": 32, "rms_norm_eps": 1e-06, "rope_theta": 10000.0, "head_dim": 128})";
constexpr std::string_view qwen3MoeDefaults =
    R"({"vocab_size": 151936, "num_hidden_layers": 24, "max_position_embeddings": 32768, )"
    R"("hidden_size": 2048, "intermediate_size": 6144, "num_attention_heads": 32, )"
    R"("num_key_value_heads": 4, "rms_norm_eps": 1e-06, "rope_theta": 10000.0, "num_local_experts": 128, )"
    R"("num_experts_per_tok": 8, "moe_intermediate_size": 768, "norm_topk_prob": false})";
constexpr std::string_view qwen2VlDefaults =
    R"({"vocab_size": 152064, "num_hidden_layers": 80, "max_position_embeddings": 32768, )"
    R"("hidden_size": 8192, "intermediate_size": 29568, "num_attention_heads": 64, )"
    R"("num_key_value_heads": 8, "rms_norm_eps": 1e-05, "rope_theta": 1000000.0})";
constexpr std::string_view qwen3VlDefaults =
    R"({"vocab_size": 151936, "num_hidden_layers": 32, "max_position_embeddings": 128000, )"
    R"("hidden_size": 4096, "intermediate_size": 22016, "num_attention_heads": 32, )"
    R"("num_key_value_heads": 32, "rms_norm_eps": 1e-06, "rope_theta": 500000.0, "head_dim": 128})";
constexpr std::string_view qwen3VlMoeDefaults =
    R"({"vocab_size": 151936, "num_hidden_layers": 24, "max_position_embeddings": 128000, )"
    R"("hidden_size": 2048, "intermediate_size": 5632, "num_attention_heads": 16, )"
    R"("num_key_value_heads": 16, "rms_norm_eps": 1e-06, "rope_theta": 500000.0, "num_local_experts": 60, )"
    R"("num_experts_per_tok": 4, "moe_intermediate_size": 1408})";

void translateQwen(Translation& config) {
    const auto isLate = [&](uint64_t index) {
        return config.keys.find("expert_count") || index >= config.count("max_window_layers", 0);
    };
    if (config.flag("use_sliding_window") &&
        std::ranges::count(config.layersOfType("layer_types", "sliding_attention", "full_attention", isLate), true) > 0)
        noteIgnoredWindow(config);
    translateDecoder(config);
}

void translateQwen2(Translation& config) {
    translateQwen(config);
    requireUsualHeads(config);
}

void translateQwen2Vl(Translation& config) {
    translateRopeSections(config, {16, 24, 24});
    translateQwen2(config);
}

void translateQwen3Vl(Translation& config) {
    translateRopeSections(config, {24, 20, 20});
    config.setCount("n_deepstack_layers", config.counts("/vision_config.deepstack_visual_indexes", {8, 16, 24}).size());
    if (config.keys.count("n_deepstack_layers") >= config.layers())
        config.notices << msg(
            "llama.cpp aborts unless the model has more layers than its tower has deepstack projectors.");
    translateDecoder(config);
}

} // namespace

void describeQwen(Descriptions& family) {
    const std::vector<Setting> withExperts = decoderSettings({{"expert_count", "num_experts num_local_experts"},
                                                              {"expert_used_count", "num_experts_per_tok"},
                                                              {"expert_feed_forward_length", "moe_intermediate_size"}});
    const Outline withHeadBias =
        decoderOutline({{outside, "output", "lm_head", {vocabulary, width}, Optional, Optional}});
    family.architectures = {
        {.identity = {"qwen2"},
         .config = {{{"qwen2", qwen2Defaults}}, decoderSettings(), decoderAssumptions(), translateQwen2},
         .outline = withHeadBias,
         .transforms = onlyRenames,
         .constraints = {.scaled = headAndAttention, .layersOf70B = 80}},
        {.identity = {"qwen3"},
         .config = {{{"qwen3", qwen3Defaults}}, decoderSettings(), decoderAssumptions(), translateQwen},
         .outline = decoderOutline(headNorms()),
         .transforms = onlyRenames,
         .constraints = {.scaled = headAndAttention, .scaledAfterBias = "ffn_gate ffn_up ffn_down"}},
        {.identity = {"qwen3moe"},
         .config = {{{"qwen3_moe", qwen3MoeDefaults}},
                    withExperts,
                    decoderAssumptions({{"norm_topk_prob", "true"}}),
                    translateQwen},
         .outline = decoderOutline(headNorms() + routedExperts()),
         .transforms = onlyRenames,
         .constraints = {.scaled = "output attn_q attn_k attn_v attn_output ffn_gate_exps ffn_up_exps ffn_down_exps"}},
        {.identity = {"qwen2vl", "qwen2_5_omni"},
         .config = {{{"qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text", qwen2VlDefaults}},
                    decoderSettings(),
                    decoderAssumptions(),
                    translateQwen2Vl},
         .outline = withHeadBias,
         .transforms = onlyRenames,
         .constraints = {.scaled = headAndAttention}},
        {.identity = {"qwen3vl"},
         .config =
             {{{"qwen3_vl qwen3_vl_text", qwen3VlDefaults}}, decoderSettings(), decoderAssumptions(), translateQwen3Vl},
         .outline = decoderOutline(headNorms()),
         .transforms = onlyRenames,
         .constraints = {.scaled = headAndAttention}},
        {.identity = {"qwen3vlmoe"},
         .config = {{{"qwen3_vl_moe qwen3_vl_moe_text", qwen3VlMoeDefaults}},
                    withExperts,
                    decoderAssumptions(),
                    translateQwen3Vl},
         .outline = decoderOutline(headNorms() + routedExperts()),
         .transforms = Steps{{MaybeTranspose, "*experts.gate_up_proj *experts.down_proj"}},
         .constraints = {.scaled = headAndAttention}},
        {.identity = {"qwen qwen2moe dream llada-moe rnd1 dots1 flint grovemoe mellum"}, .transforms = onlyRenames},
        {.identity = {"sensenova_u1"},
         .transforms = Steps{{Unreproduced, "attn_q_norm attn_k_norm", "joins two norms"}}},
        {.identity = {"vllm-decision2"}, .constraints = {.unquantized = "decision."}},
    };
}

} // namespace ws::families
