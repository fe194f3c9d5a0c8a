#pragma once

#include "tests/support/sandbox.h"

namespace ws::test {

/// A tied llama model of two layers, in which every weight is 1.
inline RawTensors tinyTensors() {
    return {filled("token_embd.weight", {4, 32}, 1),           filled("blk.0.attn_norm.weight", {32}, 1),
            filled("blk.0.ffn_up.weight", {8, 32}, 1, "F16"),  filled("blk.1.attn_norm.weight", {32}, 1),
            filled("blk.1.ffn_up.weight", {8, 32}, 1, "BF16"), filled("output_norm.weight", {32}, 1)};
}

inline QString tinyModel(const Sandbox& box, const QString& name = "model.gguf") {
    GgufKeys keys = architectureKeys("llama");
    keys.push_back(textKey("tokenizer.ggml.model", "llama"));
    keys.push_back(tokensKey({"a", "b", "c", "d"}));
    return box.gguf(name, tinyTensors(), keys);
}

} // namespace ws::test
