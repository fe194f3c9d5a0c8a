#include "core/architectures/common.h"

namespace ws::families {
namespace {

constexpr std::string_view phi3Defaults =
    R"({"vocab_size": 32064, "num_hidden_layers": 32, "max_position_embeddings": 4096, )"
    R"("hidden_size": 3072, "intermediate_size": 8192, "num_attention_heads": 32, "rms_norm_eps": 1e-05, )"
    R"("rope_theta": 10000.0, "original_max_position_embeddings": 4096})";

void translatePhi3(Translation& config) {
    config.setCount("rope.dimension_count", partlyRotary(config));
    config.setCount("attention.sliding_window", config.count("sliding_window", 0));
    config.setCount("rope.scaling.original_context_length", config.count("original_max_position_embeddings"));
    noteIgnoredWindow(config);
    translateRope(config, partlyRotary(config));
    requireUsualHeads(config);
}

} // namespace

void describePhi(Descriptions& family) {
    family.architectures = {
        {.identity = {"phi3"},
         .config = {{{"phi3", phi3Defaults}},
                    decoderSettings({{"attention.sliding_window", "sliding_window"}}),
                    decoderAssumptions(),
                    translatePhi3},
         .outline = decoderOutline(
             {
                 {outside, "rope_factors_long", "", {frequencies}, Never, Optional},
                 {outside, "rope_factors_short", "", {frequencies}, Never, Optional},
                 {layer, "attn_qkv", "self_attn.qkv_proj", {queriesKeysValues, width}},
                 {denseLayer, "ffn_up", "mlp.gate_up_proj", {times(fixed(2), feedForward), width}},
             },
             "attn_q attn_k attn_v ffn_gate"),
         .transforms = onlyRenames,
         .constraints = {.scaled = "output attn_qkv attn_output"}},
        {.identity = {"phi2 phimoe", "phi-msft"}, .transforms = onlyRenames},
    };
    family.projectors = {
        {"phi4", Steps{{PixelsToKernel, "patch_embd"}}},
    };
}

} // namespace ws::families
