#include "core/architectures/towers.h"

namespace ws::families {
namespace {

constexpr std::string_view ideficsDefaults =
    R"({"hidden_size": 1152, "intermediate_size": 3072, "num_hidden_layers": 12, )"
    R"("num_attention_heads": 16, "patch_size": 32, "image_size": 224, "layer_norm_eps": 1e-06, )"
    R"("hidden_act": "gelu_pytorch_tanh", "scale_factor": 2})";
constexpr std::string_view pixtralDefaults =
    R"({"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24, )"
    R"("num_attention_heads": 16, "patch_size": 16, "image_size": 1024, "hidden_act": "gelu", )"
    R"("spatial_merge_size": 2})";

void translateIdefics(Translation& config) {
    // A picture is scaled to this, and then cut into tiles.
    constexpr uint64_t usualEdge = 1456;
    config.setCount("vision.preproc_image_size",
                    config.processor()["size"]["longest_edge"].count().value_or(usualEdge));
    translateActivation(config, "hidden_act");
    refuseSquareNetwork(config);
}

void translatePixtral(Translation& config) {
    config.setReal("vision.attention.layer_norm_epsilon", 1e-5);
    translateActivation(config, "hidden_act");
}

Rows pixtralRows() {
    return {
        {outside, "v.patch_embd", "patch_conv", patchKernel()},
        {outside, "v.pre_ln", "ln_pre", {towerWidth}},
        {layer, "ln1", "attention_norm", {towerWidth}},
        {layer, "attn_q", "attention.q_proj", {towerWidth, towerWidth}},
        {layer, "attn_k", "attention.k_proj", {towerWidth, towerWidth}},
        {layer, "attn_v", "attention.v_proj", {towerWidth, towerWidth}},
        {layer, "attn_out", "attention.o_proj", {towerWidth, towerWidth}},
        {layer, "ln2", "ffn_norm", {towerWidth}},
        {layer, "ffn_gate", "feed_forward.gate_proj", {towerFeedForward, towerWidth}},
        {layer, "ffn_up", "feed_forward.up_proj", {towerFeedForward, towerWidth}},
        {layer, "ffn_down", "feed_forward.down_proj", {towerWidth, towerFeedForward}},
        {projector, "mm.input_norm", "norm", {towerWidth}},
        {projector,
         "mm.patch_merger",
         "patch_merger.merging_layer",
         {towerWidth, mergedWidth("vision.spatial_merge_size")}},
        {projector, "mm.1", "linear_1", {textWidth, towerWidth}, Optional},
        {projector, "mm.2", "linear_2", {textWidth, textWidth}, Optional},
        parameter(outside, "v.token_embd.img_break", "", {textWidth}),
    };
}

} // namespace

void describeLlamaVision(Descriptions& family) {
    const OutlineRow connector{projector,
                               "mm.model.fc",
                               "connector.modality_projection.proj",
                               {textWidth, mergedWidth("vision.projector.scale_factor")}};
    family.projectors = {
        {.types = "idefics3",
         .transforms = onlyRenames,
         .modelTypes = "idefics3 smolvlm",
         .config = {{{"idefics3 smolvlm", ideficsDefaults}},
                    towerSettings({{"vision.image_size", "image_size"},
                                   {"vision.attention.layer_norm_epsilon", "layer_norm_eps", Real},
                                   {"vision.projector.scale_factor", "/scale_factor"}}),
                    {},
                    translateIdefics},
         .outline = Outline{"encoder.layers.", siglipTower() + Rows{connector}}},
        {.types = "pixtral",
         .transforms = Steps{pairedQueriesAndKeys},
         .modelTypes = "pixtral",
         .config = {{{"mistral3", pixtralDefaults}},
                    towerSettings(
                        {{"vision.image_size", "image_size"}, {"vision.spatial_merge_size", "/spatial_merge_size"}}),
                    {{"rope_parameters.rope_theta rope_theta", "10000"},
                     {"/vision_feature_layer", "-1"},
                     {"/projector_hidden_act", "gelu gelu_pytorch_tanh"}},
                    translatePixtral},
         .outline = Outline{"transformer.layers.", pixtralRows()},
         .notInBf16 = "patch_merger",
         .embeddedToken = {"v.token_embd.img_break", "[IMG_BREAK]"}},
    };
}

} // namespace ws::families
