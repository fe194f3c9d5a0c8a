#include "core/model/scale_sibling.h"

#include "core/base/error.h"
#include "core/model/tensor_scale.h"

#include <unordered_set>

namespace ws {

ScaleSiblings::ScaleSiblings(const Model& model)
    : m_expertScalesAreLearned(model.metadata().string("general.architecture") == "gemma4") {
    std::unordered_set<std::string> wanted;
    for (const TensorPtr& tensor : model.tensors) {
        if (tensor->data.type == types::nvfp4)
            wanted.insert(nameFor(tensor->name));
    }
    for (const TensorPtr& tensor : model.tensors) {
        if (wanted.contains(tensor->name))
            m_byName[tensor->name] = tensor;
    }
}

std::string ScaleSiblings::nameFor(std::string_view weightName) {
    if (weightName.ends_with(".weight"))
        weightName.remove_suffix(7);
    return std::string(weightName) + ".scale";
}

TensorPtr ScaleSiblings::of(const Tensor& weight) const {
    const auto found = weight.data.type == types::nvfp4 ? m_byName.find(nameFor(weight.name)) : m_byName.end();
    return found == m_byName.end() ? nullptr : found->second;
}

bool ScaleSiblings::isSibling(const Tensor& tensor) const {
    return m_byName.contains(tensor.name);
}

TensorData ScaleSiblings::trueValues(const Tensor& weight) const {
    const TensorPtr sibling = of(weight);
    if (!sibling)
        return weight.data;
    if (m_expertScalesAreLearned && weight.name.contains("ffn_down_exps"))
        fail("in Gemma 4, %1 holds a learned parameter as well as the NVFP4 scale, and the two cannot be told apart",
             sibling->name);
    const uint64_t count = sibling->data.elements();
    const bool isOnePerExpert = weight.data.shape.size() == 3 && count == weight.data.shape.front() && count > 0;
    if ((count != 1 && !isOnePerExpert) || !sibling->whyUnusable().isEmpty())
        fail("its NVFP4 scale, %1, is unreadable or is neither one value nor one for each expert", sibling->name);

    return timesScales(weight.data, sibling->data);
}

TensorData ScaleSiblings::readableValues(const Tensor& tensor) const {
    if (const QString reason = tensor.whyUnusable(); !reason.isEmpty())
        throw Error(reason);
    return trueValues(tensor);
}

} // namespace ws
