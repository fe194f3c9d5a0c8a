#include "core/edit/encoding.h"

#include "core/model/arithmetic.h"
#include "core/model/scale_sibling.h"
#include "core/model/tensor_scale.h"
#include "core/naming/identity.h"

namespace ws {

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
    constexpr std::string_view roles = "output attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down ffn_gate_exps "
                                       "ffn_up_exps ffn_down_exps";
    const Identity identity = identify(weightName, {});
    return hasWord("llama qwen3 qwen3moe", m_architecture) && identity.tower == Tower::Text &&
           identity.suffix == "weight" && hasWord(roles, identity.role);
}

bool EncodingRules::isNvfp4(std::string_view weightName) const {
    const auto weight = m_names.find(weightName);
    return weight != m_names.end() && m_model.tensors[weight->second]->data.type == types::nvfp4;
}

Encoded EncodingRules::encode(std::string_view weightName, const TensorData& values, Type type) const {
    if (type != types::nvfp4)
        return {encoded(values, type), std::nullopt, type->isForActivations() ? activationTypeNotice(type) : QString()};
    // Whoever reads the result would take that other tensor for the scale.
    if (const std::string name = ScaleSiblings::nameFor(weightName); m_names.contains(name) && !isNvfp4(weightName))
        fail("the name of its NVFP4 scale, %1, is taken; choose another type", name);
    if (!appliesScale(weightName)) {
        return {encoded(values, type), std::nullopt,
                msg("NVFP4 is written without its tensor scale where llama.cpp is not known to apply one, which adds "
                    "error to small weights")};
    }
    const TensorData scales = nvfp4ScalesFor(values);
    return {encoded(overScales(values, scales), type), scales};
}

QString activationTypeNotice(Type type) {
    return msg("llama.cpp does not run %1 as weights, so the result will not work there; Q8_0 does", type->name);
}

} // namespace ws
