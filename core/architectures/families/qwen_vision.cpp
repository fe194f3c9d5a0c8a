#include "core/architectures/towers.h"

#include "core/base/limits.h"

#include <cmath>

namespace ws::families {
namespace {

constexpr std::string_view qwen25TowerDefaults =
    R"({"hidden_size": 3584, "intermediate_size": 3420, "num_hidden_layers": 32, )"
    R"("num_attention_heads": 16, "patch_size": 14, "hidden_act": "silu", "spatial_merge_size": 2, )"
    R"("image_size": 560, "fullatt_block_indexes": [7, 15, 23, 31]})";
constexpr std::string_view qwen3TowerDefaults =
    R"({"hidden_size": 1152, "intermediate_size": 4304, "num_hidden_layers": 27, )"
    R"("num_attention_heads": 16, "patch_size": 16, "hidden_act": "gelu_pytorch_tanh", )"
    R"("spatial_merge_size": 2, "num_position_embeddings": 2304, "deepstack_visual_indexes": [8, 16, 24]})";
constexpr std::string_view qwen35TowerDefaults =
    R"({"hidden_size": 1152, "intermediate_size": 4304, "num_hidden_layers": 27, )"
    R"("num_attention_heads": 16, "patch_size": 16, "hidden_act": "gelu_pytorch_tanh", )"
    R"("spatial_merge_size": 2, "num_position_embeddings": 2304})";

constexpr double qwenTowerEpsilon = 1e-6;

/// Whether each of the tower's layers is in a list of the config.
std::vector<bool> layersListedIn(const Translation& config, std::string_view field) {
    const std::vector<uint64_t> listed = config.counts(field);
    std::vector<bool> flags(std::min(config.known("vision.block_count"), limits::layers));
    for (size_t position = 0; position < listed.size(); ++position) {
        if (listed[position] >= flags.size() || (position > 0 && listed[position] <= listed[position - 1]))
            fail("config.json’s %1 must name layers of the tower, in rising order.", field);
        flags[listed[position]] = true;
    }
    return flags;
}

void translateQwen25Tower(Translation& config) {
    config.setReal("vision.attention.layer_norm_epsilon", qwenTowerEpsilon);
    translateActivation(config, "hidden_act");
    refuseSquareNetwork(config);
    std::vector<bool> isWindowed = layersListedIn(config, "fullatt_block_indexes");
    isWindowed.flip();
    const std::optional<uint64_t> period = periodOf(isWindowed);
    if (!period)
        fail("llama.cpp needs the layers in fullatt_block_indexes to be evenly spaced.");
    config.setCount("vision.n_wa_pattern", *period);
}

void translateQwen3Tower(Translation& config) {
    const auto side = static_cast<uint64_t>(std::sqrt(static_cast<double>(config.count("num_position_embeddings"))));
    config.setCount("vision.image_size", side * config.known("vision.patch_size"));
    config.setFlags("vision.is_deepstack_layers", layersListedIn(config, "deepstack_visual_indexes"));
    config.setReal("vision.attention.layer_norm_epsilon", qwenTowerEpsilon);
    translateActivation(config, "hidden_act");
}

/// The kernel spans two frames of a video, and GGUF has one tensor for each.
Rows qwenPatches(OutlineRow::Presence bias) {
    return {{outside, "v.patch_embd", "patch_embed.proj", patchKernel(), bias},
            parameter(outside, "v.patch_embd.weight.1", "", patchKernel())};
}

Rows qwen25TowerRows() {
    const Size merged = mergedWidth("vision.spatial_merge_size");
    return qwenPatches(Never) + Rows{
                                    {layer, "ln1", "norm1", {towerWidth}},
                                    {layer, "attn_q", "", {towerWidth, towerWidth}, Always},
                                    {layer, "attn_k", "", {towerWidth, towerWidth}, Always},
                                    {layer, "attn_v", "", {towerWidth, towerWidth}, Always},
                                    {layer, "attn_out", "attn.proj", {towerWidth, towerWidth}, Always},
                                    {layer, "ln2", "norm2", {towerWidth}},
                                    {layer, "ffn_gate", "mlp.gate_proj", {towerFeedForward, towerWidth}, Always},
                                    {layer, "ffn_up", "mlp.up_proj", {towerFeedForward, towerWidth}, Always},
                                    {layer, "ffn_down", "mlp.down_proj", {towerWidth, towerFeedForward}, Always},
                                    {projector, "v.post_ln", "merger.ln_q", {towerWidth}},
                                    {projector, "mm.0", "merger.mlp.0", {merged, merged}, Always},
                                    {projector, "mm.2", "merger.mlp.2", {textWidth, merged}, Always},
                                };
}

Rows qwen3TowerRows() {
    const Size merged = mergedWidth("vision.spatial_merge_size");
    const Place deepstack = where(isSet("vision.is_deepstack_layers"), {Place::Kind::LayerProjector});
    return qwenPatches(Always) +
           Rows{
               {outside, "v.position_embd", "pos_embed", {patches, towerWidth}},
               {layer, "ln1", "norm1", {towerWidth}, Always},
               {layer, "attn_qkv", "attn.qkv", {times(fixed(3), towerWidth), towerWidth}, Always},
               {layer, "attn_out", "attn.proj", {towerWidth, towerWidth}, Always},
               {layer, "ln2", "norm2", {towerWidth}, Always},
               {layer, "ffn_up", "mlp.linear_fc1", {towerFeedForward, towerWidth}, Always},
               {layer, "ffn_down", "mlp.linear_fc2", {towerWidth, towerFeedForward}, Always},
               {projector, "v.post_ln", "merger.norm", {towerWidth}, Always},
               {projector, "mm.0", "merger.linear_fc1", {merged, merged}, Always},
               {projector, "mm.2", "merger.linear_fc2", {textWidth, merged}, Always},
               {deepstack, "v.deepstack.#.norm", "deepstack_merger_list.#.norm", {merged}, Always},
               {deepstack, "v.deepstack.#.fc1", "deepstack_merger_list.#.linear_fc1", {merged, merged}, Always},
               {deepstack, "v.deepstack.#.fc2", "deepstack_merger_list.#.linear_fc2", {textWidth, merged}, Always},
           };
}

} // namespace

void describeQwenVision(Descriptions& family) {
    const Setting merging{"vision.spatial_merge_size", "spatial_merge_size"};
    const std::vector<Assumption> assumed{
        {"spatial_merge_size", "2"}, {"window_size", "112"}, {"rope_parameters.rope_theta", "10000"}};
    family.projectors = {
        {.types = "qwen2.5vl_merger",
         .transforms = onlyRenames,
         .modelTypes = "qwen2_5_vl",
         .config = {{{"qwen2_5_vl", qwen25TowerDefaults}},
                    towerSettings({merging, {"vision.image_size", "image_size"}}),
                    assumed,
                    translateQwen25Tower},
         .outline = Outline{"blocks.", qwen25TowerRows()}},
        {.types = "qwen3vl_merger",
         .transforms = onlyRenames,
         .modelTypes = "qwen3_vl qwen3_vl_moe qwen3_5 qwen3_5_moe",
         .config = {{{"qwen3_vl qwen3_vl_moe", qwen3TowerDefaults}, {"qwen3_5 qwen3_5_moe", qwen35TowerDefaults}},
                    towerSettings({merging}),
                    assumed,
                    translateQwen3Tower},
         .outline = Outline{"blocks.", qwen3TowerRows()}},
        {"qwen2vl_merger qwen2.5o qwen2a qwen3a ling3vl exaone4_5 youtuvl", onlyRenames},
        {"dots_ocr", Steps{{Rename, "mlp.fc1", "ffn_gate"}, {Rename, "mlp.fc3", "ffn_up"}}},
        {"magevl", Steps{{Unreproduced, "self_attn.qkv", "permutes the queries and keys"}}},
    };
}

} // namespace ws::families
