#include "core/architectures/towers.h"

#include <cmath>

namespace ws::families {
namespace {

constexpr std::string_view gemma3TowerDefaults =
    R"({"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12, )"
    R"("patch_size": 16, "image_size": 224, "layer_norm_eps": 1e-06, "hidden_act": "gelu_pytorch_tanh", )"
    R"("mm_tokens_per_image": 256})";
constexpr std::string_view gemma4TowerDefaults =
    R"({"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 16, "num_attention_heads": 12, )"
    R"("patch_size": 16, "rms_norm_eps": 1e-06, "hidden_activation": "gelu_pytorch_tanh", )"
    R"("pooling_kernel_size": 3, "position_embedding_size": 10240})";

/// Writes the side of the squares of patches that are averaged, unless llama.cpp assumes it.
void setPooling(Translation& config, uint64_t side, uint64_t usual) {
    if (side == 0)
        fail("config.json asks for more tokens of a picture than the tower has patches.");
    if (side != usual)
        config.setCount("vision.projector.scale_factor", side);
}

void translateGemma3Tower(Translation& config) {
    const auto tokensPerSide = static_cast<uint64_t>(std::sqrt(config.number("/mm_tokens_per_image")));
    setPooling(config,
               config.known("vision.image_size") / config.known("vision.patch_size") /
                   std::max<uint64_t>(tokensPerSide, 1),
               4);
    translateActivation(config, "hidden_act");
    refuseSquareNetwork(config);
}

void translateGemma4Tower(Translation& config) {
    // The tower takes pictures of any size, but llama.cpp asks for one.
    config.setCount("vision.image_size", 224);
    config.keys.setString("vision.projector_type", "gemma4v");
    setPooling(config, config.count("pooling_kernel_size"), 3);
    translateActivation(config, "hidden_activation");
}

Rows gemma3Projector() {
    return {parameter(projector, "mm.input_projection.weight", "mm_input_projection_weight", {towerWidth, textWidth}),
            {projector, "mm.soft_emb_norm", "mm_soft_emb_norm", {towerWidth}}};
}

uint64_t towerHead(const LayerSettings& model) {
    return towerWidth(model) / model.needed("vision.attention.head_count");
}

/// A matrix, with the bounds that its input and output may be clamped to.
Rows clamped(const std::string& gguf, const std::string& saved, const std::vector<Size>& shape) {
    Rows rows{{layer, gguf, saved + ".linear", shape}};
    for (const char* bound : {".input_min", ".input_max", ".output_min", ".output_max"})
        rows.push_back(parameter(where(isSet("~is_clamped")), gguf + bound, saved + bound, {fixed(1)}));
    return rows;
}

Rows gemma4TowerRows() {
    const Place standardised = where(isSet("~is_standardised"), outside);
    return Rows{
               {outside, "v.patch_embd", "patch_embedder.input_proj", patchKernel()},
               parameter(outside, "v.position_embd.weight", "patch_embedder.position_embedding_table",
                         {fixed(2), setting("~positions"), towerWidth}),
               parameter(standardised, "v.std_bias", "std_bias", {towerWidth}),
               parameter(standardised, "v.std_scale", "std_scale", {towerWidth}),
               {projector, "mm.input_projection", "embed_vision.embedding_projection", {textWidth, towerWidth}},
               {layer, "ln1", "input_layernorm", {towerWidth}},
               {layer, "attn_q_norm", "self_attn.q_norm", {towerHead}},
               {layer, "attn_k_norm", "self_attn.k_norm", {towerHead}},
               {layer, "attn_post_norm", "post_attention_layernorm", {towerWidth}},
               {layer, "ln2", "pre_feedforward_layernorm", {towerWidth}},
               {layer, "ffn_post_norm", "post_feedforward_layernorm", {towerWidth}},
           } +
           clamped("attn_q", "self_attn.q_proj", {towerWidth, towerWidth}) +
           clamped("attn_k", "self_attn.k_proj", {towerWidth, towerWidth}) +
           clamped("attn_v", "self_attn.v_proj", {towerWidth, towerWidth}) +
           clamped("attn_out", "self_attn.o_proj", {towerWidth, towerWidth}) +
           clamped("ffn_gate", "mlp.gate_proj", {towerFeedForward, towerWidth}) +
           clamped("ffn_up", "mlp.up_proj", {towerFeedForward, towerWidth}) +
           clamped("ffn_down", "mlp.down_proj", {towerWidth, towerFeedForward});
}

} // namespace

void describeGemmaVision(Descriptions& family) {
    family.projectors = {
        {.types = "gemma3",
         .transforms = Steps{{.kind = Shift, .modules = "soft_emb_norm", .amount = 1}},
         .modelTypes = "gemma3",
         .config = {{{"gemma3", gemma3TowerDefaults}},
                    towerSettings({{"vision.image_size", "image_size"},
                                   {"vision.attention.layer_norm_epsilon", "layer_norm_eps", Real}}),
                    {},
                    translateGemma3Tower},
         .outline = Outline{"encoder.layers.", siglipTower() + gemma3Projector()},
         .unused = "head.",
         .notInBf16 = "input_projection"},
        {.types = "gemma4v",
         .transforms = Steps{{PixelsToKernel, "patch_embd"}},
         .modelTypes = "gemma4_vision",
         .config = {{{"gemma4", gemma4TowerDefaults}},
                    towerSettings({{"vision.attention.layer_norm_epsilon", "rms_norm_eps", Real},
                                   {"~positions", "position_embedding_size"},
                                   {"~is_clamped", "use_clipped_linears", Flag},
                                   {"~is_standardised", "standardize", Flag}}),
                    {{"rope_parameters.rope_theta", "100"}},
                    translateGemma4Tower},
         .outline = Outline{"encoder.layers.", gemma4TowerRows()}},
        {"gemma3nv gemma4ua", onlyRenames},
        {"gemma3na", Steps{{Unreproduced, "*batch_norm*", "folds the running statistics in"}}},
        {"gemma4a", Steps{{Unreproduced, "*per_dim_scale *per_dim_key_scale", "applies softplus"}}},
        {"gemma4uv", Steps{{Unreproduced, "*pos_embedding *patch_dense *patch_ln1", "reorders the pixels of a patch"}}},
    };
}

} // namespace ws::families
