#include "core/architectures/common.h"

#include "core/base/checked.h"

namespace ws::families {
namespace {

constexpr std::string_view lfm2Defaults =
    R"({"vocab_size": 65536, "num_hidden_layers": 32, "max_position_embeddings": 128000, )"
    R"("hidden_size": 2560, "intermediate_size": 12288, "num_attention_heads": 32, )"
    R"("num_key_value_heads": 8, "rope_theta": 1000000.0, "norm_eps": 1e-05, "conv_L_cache": 3, )"
    R"("block_multiple_of": 256, "block_ffn_dim_multiplier": 1.0, "block_auto_adjust_ff_dim": true})";

/// The config gives the length that a network without a gate would have.
uint64_t gatedLength(const Translation& config) {
    const uint64_t stated = config.count("block_ff_dim intermediate_size");
    if (!config.flag("block_auto_adjust_ff_dim"))
        return stated;
    const uint64_t shorter = 2 * stated / 3;
    if (!config.field("block_ffn_dim_multiplier").exists())
        return shorter;
    const double scaled = std::min(config.number("block_ffn_dim_multiplier") * static_cast<double>(shorter), 1e12);
    return roundUp(static_cast<uint64_t>(scaled), std::max<uint64_t>(config.count("block_multiple_of"), 1));
}

void translateLfm2(Translation& config) {
    const std::vector<uint64_t> listed = config.counts("full_attn_idxs");
    const auto isListed = [&](uint64_t index) {
        return !config.field("full_attn_idxs").exists() || std::ranges::count(listed, index) > 0;
    };
    std::vector<uint64_t> keyHeads;
    for (const bool attends : config.layersOfType("layer_types", "full_attention", "conv", isListed))
        keyHeads.push_back(attends ? config.count("num_key_value_heads") : 0);
    config.setCounts("attention.head_count_kv", keyHeads);
    config.setCount("feed_forward_length", gatedLength(config));
    translateDecoder(config);
    requireUsualHeads(config);
}

Outline lfm2Outline() {
    const Place attention = where(isSet("attention.head_count_kv"));
    const Place convolution = where(std::not_fn(isSet("attention.head_count_kv")));
    const Size kernel = setting("shortconv.l_cache");
    return decoderOutline(
        {
            {outside, "token_embd_norm", "model.embedding_norm", {width}},
            {layer, "attn_norm", "operator_norm", {width}},
            {attention, "attn_q", "self_attn.q_proj", {queries, width}},
            {attention, "attn_k", "self_attn.k_proj", {keys, width}},
            {attention, "attn_v", "self_attn.v_proj", {keys, width}},
            {attention, "attn_output", "self_attn.out_proj", {width, queries}},
            {attention, "attn_q_norm", "self_attn.q_layernorm", {head}},
            {attention, "attn_k_norm", "self_attn.k_layernorm", {head}},
            {convolution, "shortconv.conv", "conv.conv", {width, kernel}, Never, Always, {width, fixed(1), kernel}},
            {convolution, "shortconv.in_proj", "conv.in_proj", {times(fixed(3), width), width}},
            {convolution, "shortconv.out_proj", "conv.out_proj", {width, width}},
            {layer, "ffn_norm", "ffn_norm", {width}},
            {layer, "ffn_gate", "feed_forward.w1", {feedForward, width}},
            {layer, "ffn_up", "feed_forward.w3", {feedForward, width}},
            {layer, "ffn_down", "feed_forward.w2", {width, feedForward}},
        },
        "output_norm");
}

} // namespace

void describeLiquid(Descriptions& family) {
    const Step foldedBatchNorm{Unreproduced, "*batch_norm*", "folds the running statistics in"};
    family.architectures = {
        {.identity = {"lfm2"},
         .config = {{{"lfm2", lfm2Defaults}},
                    decoderSettings(
                        {{"attention.layer_norm_rms_epsilon", "norm_eps", Real}, {"shortconv.l_cache", "conv_L_cache"}},
                        "feed_forward_length"),
                    decoderAssumptions(),
                    translateLfm2},
         .outline = lfm2Outline(),
         .transforms = onlyRenames,
         .constraints = {.scaled = headAndAttention}},
        {.identity = {"lfm2moe lfm3"}, .transforms = onlyRenames},
    };
    family.projectors = {
        {"lfm2 d1omni_v", Steps{{PixelsToKernel, "patch_embd"}}},
        {"lfm2a d1omni_a", Steps{foldedBatchNorm}},
        {"lfm3a", onlyRenames},
    };
}

} // namespace ws::families
