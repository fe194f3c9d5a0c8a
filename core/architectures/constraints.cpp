#include "core/architectures/constraints.h"

namespace ws {
namespace {

struct ScaledRoles {
    std::string_view architectures;
    std::string_view roles;
    bool scalesBiasToo = false; ///< llama.cpp adds the module's bias first, so the scale is right only without one
};

// What llama.cpp b9222 does when it is run; tests/peers/test_tensor_scales.py checks each entry.
constexpr auto scaledRoleRows = std::to_array<ScaledRoles>({
    {"llama mistral3 granite smollm3 gemma3 qwen2 qwen3 qwen3moe", "output attn_q attn_k attn_v attn_output"},
    {"phi3 gpt2", "output attn_qkv attn_output"},
    {"llama qwen3", "ffn_gate ffn_up ffn_down", true},
    {"llama qwen3moe", "ffn_gate_exps ffn_up_exps ffn_down_exps"},
});

/// "attn_q" for "blk.0.attn_q.weight".
std::string_view roleInName(std::string_view name) {
    if (name.starts_with("blk."))
        name.remove_prefix(name.find('.', 4) + 1);
    return name.substr(0, name.rfind('.'));
}

} // namespace

bool isForLlamaCpp(const Model& model) {
    const Metadata& keys = model.metadata();
    const std::string_view architecture = keys.string("general.architecture");
    return model.format == Format::Gguf && !keys.find("weightsmith.origin") &&
           (architecture == "clip" || (!architecture.empty() && keys.find("tokenizer.ggml.model")));
}

bool needsF32(std::string_view /*architecture*/, std::string_view tensorName, const Shape& shape) {
    return shape.size() < 2 || tensorName.ends_with(".bias") || roleInName(tensorName).starts_with("ssm_conv1d");
}

Answer takesOwnHead(std::string_view architecture) {
    return hasWord("command-r cohere2 gemma gemma2 openelm plm bitnet bert", architecture) ? Answer::No : Answer::Yes;
}

Answer tiesAbsentHead(std::string_view /*architecture*/) {
    return Answer::Yes;
}

Answer appliesScale(std::string_view architecture, std::string_view weightName, bool hasBias) {
    const bool isListed = std::ranges::any_of(scaledRoleRows, [&](const ScaledRoles& row) {
        return hasWord(row.architectures, architecture) && hasWord(row.roles, roleInName(weightName)) &&
               !(row.scalesBiasToo && hasBias);
    });
    return isListed && weightName.ends_with(".weight") ? Answer::Yes : Answer::Unknown;
}

bool hasLearnedScale(std::string_view architecture, std::string_view weightName) {
    return architecture == "gemma4" && hasWord("ffn_down_exps ffn_gate_inp", roleInName(weightName));
}

} // namespace ws
