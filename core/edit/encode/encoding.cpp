#include "core/edit/encode/encoding.h"

#include "core/edit/tensor_edits.h"
#include "core/formats/gguf/gguf.h"
#include "core/model/scale_sibling.h"
#include "core/model/tensor_scale.h"
#include "core/naming/identity.h"

namespace ws {
namespace {

struct ScaledRoles {
    std::string_view architectures;
    std::string_view roles;
    bool scalesBiasToo = false; ///< llama.cpp adds the module's bias first, so the scale is right only without one
};

// What llama.cpp b9222 does when it is run; tests/peers/test_tensor_scales.py checks each entry.
constexpr auto scaledRoles = std::to_array<ScaledRoles>({
    {"llama mistral3 granite smollm3 gemma3 qwen2 qwen3 qwen3moe", "output attn_q attn_k attn_v attn_output"},
    {"phi3 gpt2", "output attn_qkv attn_output"},
    {"llama qwen3", "ffn_gate ffn_up ffn_down", true},
    {"llama qwen3moe", "ffn_gate_exps ffn_up_exps ffn_down_exps"},
});

} // namespace

EncodingRules::EncodingRules(const Model& model) : m_model(model), m_names(indexByName(model.tensors)) {
    if (model.format == Format::Gguf)
        m_architecture = model.metadata().string("general.architecture");
}

bool EncodingRules::appliesScale(std::string_view weightName) const {
    // Without an architecture the file is a voice or a pack, which llama.cpp never runs.
    if (m_architecture.empty())
        return true;
    if (isNvfp4(weightName) && m_names.contains(ScaleSiblings::nameFor(weightName)))
        return true;
    const Identity identity = identify(weightName, {});
    if (identity.tower != Tower::Text || identity.suffix != "weight")
        return false;
    const std::string_view module = weightName.substr(0, weightName.size() - identity.suffix.size());
    const bool hasBias = m_names.contains(std::string(module) + "bias");
    return std::ranges::any_of(scaledRoles, [&](const ScaledRoles& row) {
        return hasWord(row.architectures, m_architecture) && hasWord(row.roles, identity.role) &&
               !(row.scalesBiasToo && hasBias);
    });
}

bool EncodingRules::isNvfp4(std::string_view weightName) const {
    const auto weight = m_names.find(weightName);
    return weight != m_names.end() && m_model.tensors[weight->second]->data.type == types::nvfp4;
}

QString EncodingRules::whyUnrunnable(std::string_view weightName, Type type) const {
    const bool isHeadTied = !m_architecture.empty() && !m_names.contains("output.weight");
    const QString reason = gguf::whyNotRun(weightName, type, isHeadTied);
    if (reason.isEmpty())
        return {};
    return msg("%1, so the result will not work there; %2", reason,
               msg(type->isForActivations() ? "Q8_0 does"
                                            : "choose another type for them, or give the model a head of its own"));
}

Encoded EncodingRules::encode(std::string_view weightName, const TensorData& values, Type type,
                              const Importance& importance) const {
    const QString unrunnable = whyUnrunnable(weightName, type);
    if (type != types::nvfp4)
        return {encoded(values, type, importance), std::nullopt, unrunnable};
    // Whoever reads the result would take that other tensor for the scale.
    if (const std::string name = ScaleSiblings::nameFor(weightName); m_names.contains(name) && !isNvfp4(weightName))
        fail("the name of its NVFP4 scale, %1, is taken; choose another type", name);
    if (!unrunnable.isEmpty())
        return {encoded(values, type, importance), std::nullopt, unrunnable};
    if (!appliesScale(weightName)) {
        return {encoded(values, type, importance), std::nullopt,
                msg("NVFP4 is written without its tensor scale where llama.cpp is not known to apply one, which adds "
                    "error to small weights")};
    }
    const TensorData scales = nvfp4ScalesFor(values);
    return {encoded(overScales(values, scales), type, importance), scales};
}

ConvertedWeight EncodingRules::convert(const Tensor& weight, const TensorData& values, Type type,
                                       const Importance& importance) const {
    const Encoded result = encode(weight.name, values, type, importance);
    const QString change = msg("converted to %1", type->name);
    ConvertedWeight converted{.weight = withData(weight, result.data, change), .notice = result.notice};
    if (result.scale) {
        converted.scale = std::make_shared<Tensor>(Tensor{.name = ScaleSiblings::nameFor(weight.name),
                                                          .data = *result.scale,
                                                          .shard = weight.shard,
                                                          .change = change});
    }
    return converted;
}

} // namespace ws
