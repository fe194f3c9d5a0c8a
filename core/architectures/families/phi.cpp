#include "core/architectures/common.h"

namespace ws::families {

void describePhi(Descriptions& family) {
    family.architectures = {
        {.identity =
             {.gguf = "phi3",
              .defaults = {{"phi3",
                            R"({"vocab_size": 32064, "num_hidden_layers": 32, "max_position_embeddings": 4096, )"
                            R"("hidden_size": 3072, "intermediate_size": 8192, "num_attention_heads": 32, )"
                            R"("rms_norm_eps": 1e-05, "rope_theta": 10000.0})"}}},
         .settings = decoderSettings({{"attention.sliding_window", "sliding_window"}}),
         .outline = decoderOutline(
             {
                 {Outside, "rope_factors_long", "", {Frequencies}, Never, Optional},
                 {Outside, "rope_factors_short", "", {Frequencies}, Never, Optional},
                 {Layer, "attn_qkv", "self_attn.qkv_proj", {QueriesKeysValues, Width}},
                 {DenseLayer, "ffn_up", "mlp.gate_up_proj", {GateAndUp, Width}},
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
