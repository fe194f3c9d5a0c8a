#include "core/analysis/caveats.h"

namespace ws {
namespace {

/// Keys under these may name a tensor without a bearing on its values.
constexpr std::string_view harmlessKeySpaces = "general tokenizer weightsmith quantize imatrix split comfy";

/// Parameters of a module that mean the same whatever its weight holds.
constexpr std::string_view harmlessParameters =
    "weight running_mean running_var num_batches_tracked input_scale input_global_scale input_zero_point "
    "activation_scale scale_input input_min input_max output_min output_max output_scale k_scale v_scale q_scale "
    "kv_scale tid2eid";

std::string_view parentOf(std::string_view name) {
    return name.substr(0, name.rfind('.'));
}

bool isSwitchedOn(Json setting) {
    return !setting.string().empty() || !setting.children().empty() || setting.boolean() == true;
}

} // namespace

Caveats::Caveats(const Model& model) : m_model(model), m_learnedScales(model) {
    if (model.format == Format::Gguf)
        findKeys();
    findSiblings();
    findRotation();
}

void Caveats::findKeys() {
    for (const auto& [key, value] : m_model.metadata().entries) {
        const std::string_view whole = key;
        if (hasWord(harmlessKeySpaces, whole.substr(0, whole.find('.'))))
            continue;
        for (size_t index = 0; value->itemType == ValueType::String && index < value->size(); ++index)
            m_keyByName.try_emplace(value->string(index), whole);
        // A key can also end in the name of the tensor that it is about.
        for (size_t dot = whole.find('.'); whole.ends_with(".weight") && dot != std::string_view::npos;
             dot = whole.find('.', dot + 1))
            m_keyByName.try_emplace(whole.substr(dot + 1), whole);
    }
}

void Caveats::findSiblings() {
    for (const TensorPtr& tensor : m_model.tensors) {
        const std::string_view name = tensor->name;
        const std::string_view leaf = name.substr(name.rfind('.') + 1);
        if (leaf != name && !leaf.contains("bias") && !hasWord(harmlessParameters, leaf))
            m_siblingByModule.try_emplace(parentOf(name), name);
    }
}

void Caveats::findRotation() {
    const Json config = m_model.config ? m_model.config->root() : Json();
    for (const Json settings :
         {config["quantization_config"], config["compression_config"], config["text_config"]["quantization_config"]}) {
        // compressed-tensors has the first, and GPTQModel the second.
        for (const char* key : {"transform_config", "rotation"}) {
            if (isSwitchedOn(settings[key]))
                m_rotation = key;
        }
    }
}

QString Caveats::of(const Tensor& tensor) const {
    if (!m_rotation.isEmpty())
        return msg("By the \"%1\" in its config, %2 holds rotated weights, and Weightsmith cannot undo that for these "
                   "tensors",
                   m_rotation, m_model.label());
    if (const auto key = m_keyByName.find(tensor.name); key != m_keyByName.end())
        return msg("The key %1 of %2 names these tensors, and it is not known what that does to their values",
                   key->second, m_model.label());

    const auto sibling = m_siblingByModule.find(parentOf(tensor.name));
    if (sibling == m_siblingByModule.end() || !tensor.name.ends_with(".weight") || tensor.data.shape.size() < 2)
        return {};
    const std::string_view leaf = sibling->second.substr(sibling->first.size());
    if (leaf == ".scale" && m_learnedScales.isBeside(tensor.name))
        return {};
    return msg("In %1 these tensors have a \"%2\" beside them, and it is not known what that does to their values",
               m_model.label(), leaf);
}

} // namespace ws
