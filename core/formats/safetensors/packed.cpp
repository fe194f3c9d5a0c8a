#include "core/formats/safetensors/safetensors.h"

#include <array>
#include <unordered_set>

namespace ws::safetensors {
namespace {

/// A tensor named MODULE + `suffix` shows that MODULE's weight is packed or scaled.
struct Sign {
    std::string_view suffix;
    bool isAlsoOrdinary = false; ///< then it counts only beside a weight that is no wide float
};

constexpr std::array<Sign, 17> signs{{
    {".weight_packed"},
    {".weight_scale"},
    {".weight_scale_inv"},
    {".weight_scale_2"},
    {".qweight"},
    {".weight.absmax"},
    {".weight.quant_map"},
    {".SCB"},
    {".scale_weight"},
    {".scales", true},
    {".scale", true},
    {"_blocks", true},
    {"_scales", true},
    {"_scale_inv", true},
    {"_scale", true},
    {".weight._data"},
    {".W_q"},
}};

constexpr std::array<std::string_view, 4> weightSuffixes{".weight", "", "_blocks", ".weight_packed"};

bool hasNarrowWeight(const Model& model, const NameIndex& names, std::string_view module) {
    return std::ranges::any_of(weightSuffixes, [&](std::string_view suffix) {
        const auto found = names.find(std::string(module) + std::string(suffix));
        if (found == names.end())
            return false;
        const Type type = model.tensors[found->second]->data.type;
        return type->kind == TypeKind::Integer || type->bitsPerWeight() <= 8;
    });
}

bool belongsToAny(std::string_view name, const std::unordered_set<std::string_view>& modules) {
    if (name.ends_with(".bias") || name.ends_with("_bias"))
        return false;
    for (size_t end = name.find('.'); end != std::string_view::npos; end = name.find('.', end + 1)) {
        if (modules.contains(name.substr(0, end)))
            return true;
    }
    return modules.contains(name) || std::ranges::any_of(signs, [&](const Sign& sign) {
               return name.ends_with(sign.suffix) && modules.contains(name.substr(0, name.size() - sign.suffix.size()));
           });
}

} // namespace

void markPackedWeights(Model& model) {
    const NameIndex names = indexByName(model.tensors);
    std::unordered_set<std::string_view> modules;
    for (const TensorPtr& tensor : model.tensors) {
        const std::string_view name = tensor->name;
        const auto* sign = std::ranges::find_if(signs, [&](const Sign& each) { return name.ends_with(each.suffix); });
        if (sign == signs.end())
            continue;
        const std::string_view module = name.substr(0, name.size() - sign->suffix.size());
        if (!sign->isAlsoOrdinary || hasNarrowWeight(model, names, module))
            modules.insert(module);
    }
    if (modules.empty())
        return;

    const QString reason =
        msg("it is part of a packed or scaled weight, which Weightsmith copies as stored but does not decode");
    std::vector<TensorPtr> tensors = model.tensors;
    for (TensorPtr& tensor : tensors) {
        if (!tensor->whyOpaque.isEmpty() || !belongsToAny(tensor->name, modules))
            continue;
        auto marked = std::make_shared<Tensor>(*tensor);
        marked->whyOpaque = reason;
        tensor = std::move(marked);
    }
    model.tensors = std::move(tensors);
}

} // namespace ws::safetensors
