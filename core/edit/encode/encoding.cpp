#include "core/edit/encode/encoding.h"

#include "core/formats/gguf/gguf.h"
#include "core/model/tensor_scale.h"

namespace ws {

TensorData Encoded::values() const {
    return scale ? timesScales(data, *scale) : data;
}

EncodingRules::EncodingRules(const Model& model)
    : m_scales(model),
      m_names(indexByName(model.tensors)),
      m_isHeadTied(model.format == Format::Gguf && model.metadata().find("general.architecture") &&
                   !m_names.contains("output.weight")) {}

QString EncodingRules::whyUnrunnable(std::string_view weightName, Type type) const {
    const QString reason = gguf::whyNotRun(weightName, type, m_isHeadTied);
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
    if (const std::string name = gguf::scaleNameFor(weightName); m_names.contains(name))
        fail("the name of its NVFP4 scale, %1, is taken; choose another type", name);
    if (!unrunnable.isEmpty())
        return {encoded(values, type, importance), std::nullopt, unrunnable};
    if (!m_scales.takesScale(weightName, type)) {
        return {encoded(values, type, importance), std::nullopt,
                msg("NVFP4 is written without its tensor scale where llama.cpp is not known to apply one, which adds "
                    "error to small weights")};
    }
    const TensorData scales = nvfp4ScalesFor(values);
    return {encoded(overScales(values, scales), type, importance), scales};
}

} // namespace ws
