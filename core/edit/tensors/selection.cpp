#include "core/edit/tensors/selection.h"

#include "core/formats/gguf/side_data.h"

namespace ws {

std::vector<size_t> selectTensors(Model& model, std::vector<std::string> patterns, QStringList& errors) {
    const auto isMeant = [&](const Tensor& tensor) {
        return std::ranges::any_of(patterns, [&](const std::string& each) { return patternFits(each, tensor.name); });
    };
    std::unordered_set<std::string> broughtAlong;
    gguf::loosenSideTensors(model, [&](const Tensor& weight, const Tensor& side) {
        if (!isMeant(side))
            return false;
        if (!isMeant(weight))
            return true;
        broughtAlong.insert(side.name);
        return false;
    });
    const TensorFinder finder(model.tensors);
    if (!broughtAlong.empty()) {
        std::erase_if(patterns, [&](const std::string& pattern) {
            const auto fits = [&](const std::string& name) { return patternFits(pattern, name); };
            return finder.candidates(pattern).empty() && std::ranges::any_of(broughtAlong, fits);
        });
    }
    return finder.findAll(patterns, model.label(), errors);
}

std::vector<size_t> selectTensors(Model& model, const std::vector<std::string>& patterns) {
    QStringList errors;
    std::vector<size_t> positions = selectTensors(model, patterns, errors);
    throwIfAny(errors);
    return positions;
}

} // namespace ws
