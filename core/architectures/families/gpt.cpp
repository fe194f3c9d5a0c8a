#include "core/architectures/common.h"

namespace ws::families {

void describeGpt(Descriptions& family) {
    const Step conv1dLinears{Transpose, "attn.c_attn attn.c_proj mlp.c_fc mlp.c_fc2 mlp.c_proj"};
    const Step ungrouped{UngroupQkv, "attn_qkv"};
    family.architectures = {
        {.identity = {.gguf = "gpt2",
                      .defaults = {{"gpt2",
                                    R"({"vocab_size": 50257, "n_layer": 12, "n_positions": 1024, "n_embd": 768, )"
                                    R"("n_head": 12, "layer_norm_epsilon": 1e-05})"}}},
         .settings = {{"vocab_size", "vocab_size"},
                      {"block_count", "n_layer"},
                      {"context_length", "n_positions n_ctx"},
                      {"embedding_length", "n_embd"},
                      {"feed_forward_length", "n_inner"},
                      {"attention.head_count", "n_head"},
                      {"attention.layer_norm_epsilon", "layer_norm_epsilon"}},
         .outline = Outline{.layerPrefix = "transformer.h.",
                            .modules =
                                {
                                    {Outside, "token_embd", "transformer.wte", {Vocabulary, Width}},
                                    {Outside, "position_embd", "transformer.wpe", {Context, Width}},
                                    {Outside, "output_norm", "transformer.ln_f", {Width}, Always},
                                    {Outside, "output", "lm_head", {Vocabulary, Width}, Never, Optional},
                                    {Layer, "attn_norm", "ln_1", {Width}, Always},
                                    {Layer, "attn_qkv", "attn.c_attn", {QueriesKeysValues, Width}, Always},
                                    {Layer, "attn_output", "attn.c_proj", {Width, Queries}, Always},
                                    {Layer, "ffn_norm", "ln_2", {Width}, Always},
                                    {Layer, "ffn_up", "mlp.c_fc", {FeedForward, Width}, Always},
                                    {Layer, "ffn_down", "mlp.c_proj", {Width, FeedForward}, Always},
                                },
                            .feedForwardInWidths = 4},
         .transforms = Steps{conv1dLinears},
         .mlxTransforms = Steps{conv1dLinears},
         .constraints = {.scaled = "output attn_qkv attn_output"}},
        {.identity = {"jais"},
         .transforms = Steps{conv1dLinears, {Unreproduced, "token_embd output", "multiplies it by a setting"}}},
        {.identity = {"jais2"}, .transforms = onlyRenames, .constraints = {.layersOf70B = 68}},
        {.identity = {"gptneox bloom"}, .transforms = Steps{ungrouped}},
        {.identity = {"falcon"},
         .transforms = Steps{ungrouped, {Rename, "post_attention_layernorm", "attn_norm_2"}},
         .constraints = {.hasLeanMix = true}},
        {.identity = {"starcoder starcoder2 codeshell mpt stablelm"}, .transforms = onlyRenames},
        {.identity = {"refact"}, .transforms = Steps{{Unreproduced, "mlp.gate_up_proj attn.kv", "cuts it up"}}},
        {.identity = {"gpt-oss"},
         .transforms = Steps{ownAttentionNorm,
                             {Transpose, "*experts.gate_up_proj *experts.down_proj"},
                             {AlternateGateUp, "ffn_gate_up_exps"}}},
    };
}

} // namespace ws::families
