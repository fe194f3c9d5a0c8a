#include "core/architectures/towers.h"

namespace ws::families {

uint64_t towerWidth(const LayerSettings& model) {
    return model.needed("vision.embedding_length");
}

uint64_t towerFeedForward(const LayerSettings& model) {
    return model.needed("vision.feed_forward_length");
}

uint64_t textWidth(const LayerSettings& model) {
    return model.needed("vision.projection_dim");
}

uint64_t patches(const LayerSettings& model) {
    const uint64_t side = model.needed("vision.image_size") / model.needed("vision.patch_size");
    return side * side;
}

Size mergedWidth(std::string_view key) {
    return times(towerWidth, times(setting(key), setting(key)));
}

std::vector<Size> patchKernel() {
    return {towerWidth, fixed(3), setting("vision.patch_size"), setting("vision.patch_size")};
}

std::vector<Setting> towerSettings(std::vector<Setting> others) {
    others.insert(others.begin(), {{"vision.patch_size", "patch_size"},
                                   {"vision.embedding_length", "hidden_size"},
                                   {"vision.feed_forward_length", "intermediate_size"},
                                   {"vision.block_count", "depth num_hidden_layers"},
                                   {"vision.attention.head_count", "num_heads num_attention_heads"}});
    return others;
}

void translateActivation(Translation& config, std::string_view fields) {
    config.assume({std::string(fields), "gelu gelu_pytorch_tanh gelu_new silu swish"});
    config.setFlag(hasWord("silu swish", config.field(fields).string()) ? "use_silu" : "use_gelu", true);
}

void refuseSquareNetwork(Translation& config) {
    if (config.known("vision.embedding_length") == config.known("vision.feed_forward_length"))
        config.departures << msg(
            "the tower’s intermediate_size is its hidden_size, so llama.cpp exchanges two matrices");
}

Rows siglipTower() {
    return {
        {outside, "v.patch_embd", "patch_embedding", patchKernel(), Always},
        {outside, "v.position_embd", "position_embedding", {patches, towerWidth}},
        {outside, "v.post_ln", "post_layernorm", {towerWidth}, Always},
        {layer, "ln1", "layer_norm1", {towerWidth}, Always},
        {layer, "attn_q", "self_attn.q_proj", {towerWidth, towerWidth}, Always},
        {layer, "attn_k", "self_attn.k_proj", {towerWidth, towerWidth}, Always},
        {layer, "attn_v", "self_attn.v_proj", {towerWidth, towerWidth}, Always},
        {layer, "attn_out", "self_attn.out_proj", {towerWidth, towerWidth}, Always},
        {layer, "ln2", "layer_norm2", {towerWidth}, Always},
        {layer, "ffn_up", "mlp.fc1", {towerFeedForward, towerWidth}, Always},
        {layer, "ffn_down", "mlp.fc2", {towerWidth, towerFeedForward}, Always},
    };
}

} // namespace ws::families
