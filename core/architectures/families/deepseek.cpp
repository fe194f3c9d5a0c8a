#include "core/architectures/routing.h"

namespace ws::families {
namespace {

constexpr std::string_view deepseekV2Defaults =
    R"({"vocab_size": 102400, "num_hidden_layers": 32, "max_position_embeddings": 2048, )"
    R"("hidden_size": 4096, "intermediate_size": 11008, "num_attention_heads": 32, "rms_norm_eps": 1e-06, )"
    R"("rope_theta": 10000.0, "kv_lora_rank": 512, "q_lora_rank": 1536, "qk_rope_head_dim": 64, )"
    R"("qk_nope_head_dim": 128, "v_head_dim": 128, "n_routed_experts": 64, "n_shared_experts": 2, )"
    R"("moe_intermediate_size": 1407, "routed_scaling_factor": 1.0, "norm_topk_prob": false, )"
    R"("first_k_dense_replace": 0})";
constexpr std::string_view deepseekV3Defaults =
    R"({"vocab_size": 129280, "num_hidden_layers": 61, "max_position_embeddings": 4096, )"
    R"("hidden_size": 7168, "intermediate_size": 18432, "num_attention_heads": 128, "rms_norm_eps": 1e-06, )"
    R"("rope_theta": 10000.0, "kv_lora_rank": 512, "q_lora_rank": 1536, "qk_rope_head_dim": 64, )"
    R"("qk_nope_head_dim": 128, "v_head_dim": 128, "n_routed_experts": 256, "n_shared_experts": 1, )"
    R"("num_experts_per_tok": 8, "moe_intermediate_size": 2048, "routed_scaling_factor": 2.5, )"
    R"("norm_topk_prob": true, "first_k_dense_replace": 3, "n_group": 8, "topk_group": 4})";
constexpr std::string_view glmLiteDefaults =
    R"({"vocab_size": 154880, "num_hidden_layers": 47, "max_position_embeddings": 202752, )"
    R"("hidden_size": 2048, "intermediate_size": 10240, "num_attention_heads": 20, "rms_norm_eps": 1e-05, )"
    R"("rope_theta": 10000.0, "kv_lora_rank": 512, "q_lora_rank": 768, "qk_rope_head_dim": 64, )"
    R"("qk_nope_head_dim": 192, "v_head_dim": 256, "n_routed_experts": 64, "n_shared_experts": 1, )"
    R"("num_experts_per_tok": 4, "moe_intermediate_size": 1536, "routed_scaling_factor": 1.8, )"
    R"("norm_topk_prob": true, "first_k_dense_replace": 1, "n_group": 1, "topk_group": 1})";

void translateSoftmaxRouting(Translation& config) {
    config.setCount("expert_gating_func", 1);
    config.assume({"norm_topk_prob", "false"});
    config.assume({"scoring_func", "softmax"});
    if (config.field("topk_method").string() != "group_limited_greedy") {
        config.keys.remove("expert_group_count");
        config.keys.remove("expert_group_used_count");
    } else if (config.count("n_group", 1) > 1) {
        config.departures << msg("a group of experts is ranked by its best one, and in llama.cpp by its best two");
    }
}

/// GGUF has latent attention as one head, whose keys and values are the latent vector.
void translateLatent(Translation& config) {
    const uint64_t rotary = config.known("rope.dimension_count");
    const uint64_t latent = config.known("attention.kv_lora_rank");
    config.setCount("attention.head_count_kv", 1);
    config.setCount("attention.key_length", latent + rotary);
    config.setCount("attention.value_length", latent);
    config.setCount("attention.key_length_mla", config.count("qk_nope_head_dim") + rotary);
    config.setCount("attention.q_lora_rank", config.count("q_lora_rank", 0));
    if (config.field("mlp_layer_types").exists()) {
        const std::vector<bool> isDense = config.layersOfType("mlp_layer_types", "dense", "sparse", {});
        config.setCount("leading_dense_block_count", std::ranges::count(isDense, true));
    }
    if (config.modelType() == "deepseek_v2")
        translateSoftmaxRouting(config);
    else
        translateSigmoidRouting(config);
    translateRope(config, rotary, Yarn::Latent);
    if (config.count("q_lora_rank", 0) > 0 && (config.layers() == 26 || config.layers() == 27))
        fail("llama.cpp takes a model of %1 layers for DeepSeek-V2-Lite, which has no q_lora_rank.", config.layers());
}

// Older files have no keys for latent attention, and give a head's own sizes as the lengths of keys and values.
uint64_t latentKey(const LayerSettings& model) {
    return model.needed("attention.key_length_mla", model.count("attention.key_length"));
}

uint64_t latentValue(const LayerSettings& model) {
    return model.needed("attention.value_length_mla", model.count("attention.value_length"));
}

uint64_t stillKey(const LayerSettings& model) {
    return latentKey(model) - std::min(latentKey(model), model.needed("rope.dimension_count"));
}

Rows latentAttention() {
    const Size latent = setting("attention.kv_lora_rank");
    const Size rank = setting("attention.q_lora_rank");
    const Size latentAndRotary = [=](const LayerSettings& model) {
        return latent(model) + model.needed("rope.dimension_count");
    };
    const Size keyAndValue = [](const LayerSettings& model) { return stillKey(model) + latentValue(model); };
    const Condition isLowRank = isSet("attention.q_lora_rank");
    const Condition isCut = [](const LayerSettings& model) {
        return model.isGguf() && model.count("attention.key_length_mla") > 0;
    };
    return {
        {where(std::not_fn(isLowRank)), "attn_q", "self_attn.q_proj", {times(heads, latentKey), width}},
        {where(isLowRank), "attn_q_a", "self_attn.q_a_proj", {rank, width}},
        {where(isLowRank), "attn_q_a_norm", "self_attn.q_a_layernorm", {rank}},
        {where(isLowRank), "attn_q_b", "self_attn.q_b_proj", {times(heads, latentKey), rank}},
        {layer, "attn_kv_a_mqa", "self_attn.kv_a_proj_with_mqa", {latentAndRotary, width}},
        {layer, "attn_kv_a_norm", "self_attn.kv_a_layernorm", {latent}},
        {where(std::not_fn(isCut)), "attn_kv_b", "self_attn.kv_b_proj", {times(heads, keyAndValue), latent}},
        {where(isCut), "attn_k_b", "", {heads, latent, stillKey}},
        {where(isCut), "attn_v_b", "", {heads, latentValue, latent}},
        {layer, "attn_output", "self_attn.o_proj", {width, times(heads, latentValue)}},
    };
}

} // namespace

void describeDeepseek(Descriptions& family) {
    const Step kimiVision{Unreproduced, "*wqkv", "permutes the queries and keys"};
    family.architectures = {
        {.identity = {"deepseek"}, .transforms = Steps{pairedQueriesAndKeys}},
        {.identity = {.gguf = "deepseek2", .modelTypes = "kimi_k2", .siblings = "deepseek2-ocr"},
         .config = {{{"deepseek_v2", deepseekV2Defaults},
                     {"deepseek_v3 kimi_k2", deepseekV3Defaults},
                     {"glm4_moe_lite", glmLiteDefaults}},
                    decoderSettings(routingSettings({{"attention.kv_lora_rank", "kv_lora_rank"},
                                                     {"attention.value_length_mla", "v_head_dim"},
                                                     {"rope.dimension_count", "qk_rope_head_dim"}}),
                                    "attention.head_count_kv attention.key_length attention.value_length"),
                    decoderAssumptions({{"rope_interleave", "true"}}),
                    translateLatent},
         .outline = decoderOutline(latentAttention() + routedAndSharedExperts(), "attn_k attn_v"),
         .transforms = onlyRenames,
         .constraints = {.scaled = "attn_output", .withoutAdapters = "attn_q attn_k attn_v output"},
         .tokens = glmTokens},
        {.identity = {"deepseek2-ocr deepseek32 deepseek4 hy_v4"},
         .transforms = onlyRenames,
         .constraints = {.withoutAdapters = "attn_q attn_k attn_v output"}},
        {.identity = {"deepseek41"},
         .transforms = Steps{{Unreproduced, "engram.q_weight engram.k_weight", "multiplies the two"}}},
        {.identity = {"xing4_0"}, .transforms = onlyRenames, .constraints = {.unquantized = "hc_"}},
        {.identity = {"dots3note"},
         .transforms = Steps{{Uncertain, "attn_q_a_norm attn_kv_a_norm", "rescales these norms"}}},
        {.identity = {"kimi-linear"},
         .transforms = Steps{decayRate},
         .constraints = {.withoutAdapters = "attn_q attn_k attn_v attn_output output ssm_beta"}},
        // Their `text_config` calls itself Kimi Linear.
        {.identity = {.gguf = "kimi-k3", .siblings = "kimi-linear"}, .transforms = Steps{decayRate}},
        {.identity = {.gguf = "kimi-k31", .siblings = "kimi-linear"},
         .transforms = Steps{decayRate},
         .constraints = {.unquantized = "indexer.attn_q_b indexer.attn_k indexer.proj"}},
    };
    family.projectors = {
        {"deepseekocr deepseekocr2 dots3note_a", onlyRenames},
        {"deepseek4v deepseek41v", Steps{{Rename, "*patch_embed.proj", "patch_embd"}, {Reshape, "patch_embd"}}},
        {"kimivl", Steps{{Rename, "*patch_embed.pos_emb", "position_embd"}, {Reshape, "position_embd"}}},
        {"dots3note_v", Steps{{Uncertain, "mlp.fc*", "takes these for other parts of the network"}}},
        {"kimik25 kimik31", Steps{kimiVision}},
    };
}

} // namespace ws::families
