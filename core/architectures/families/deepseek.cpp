#include "core/architectures/common.h"

namespace ws::families {

void describeDeepseek(Descriptions& family) {
    const Step kimiVision{Unreproduced, "*wqkv", "permutes the queries and keys"};
    family.architectures = {
        {.identity = {"deepseek"}, .transforms = Steps{pairedQueriesAndKeys}},
        {.identity = {.gguf = "deepseek2", .modelTypes = "kimi_k2", .siblings = "deepseek2-ocr"},
         .transforms = onlyRenames},
        {.identity = {"deepseek2-ocr deepseek32 deepseek4 hy_v4"}, .transforms = onlyRenames},
        {.identity = {"deepseek41"},
         .transforms = Steps{{Unreproduced, "engram.q_weight engram.k_weight", "multiplies the two"}}},
        {.identity = {"xing4_0"}, .transforms = onlyRenames, .constraints = {.unquantized = "hc_"}},
        {.identity = {"dots3note"},
         .transforms = Steps{{Uncertain, "attn_q_a_norm attn_kv_a_norm", "rescales these norms"}}},
        {.identity = {"kimi-linear"}, .transforms = Steps{decayRate}},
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
