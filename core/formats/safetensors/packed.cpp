#include "core/formats/safetensors/safetensors.h"

#include <array>
#include <set>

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

using Modules = std::set<std::string, std::less<>>;

/// The one of `modules` whose weight the tensor is a part of, or null.
const std::string* moduleOf(std::string_view name, const Modules& modules) {
    if (name.ends_with(".bias") || name.ends_with("_bias"))
        return nullptr;
    std::vector<std::string_view> candidates{name};
    for (size_t end = name.find('.'); end != std::string_view::npos; end = name.find('.', end + 1))
        candidates.push_back(name.substr(0, end));
    for (const Sign& sign : signs) {
        if (name.ends_with(sign.suffix))
            candidates.push_back(name.substr(0, name.size() - sign.suffix.size()));
    }
    for (const std::string_view candidate : candidates) {
        if (const auto found = modules.find(candidate); found != modules.end())
            return &*found;
    }
    return nullptr;
}

Modules packedModules(const Model& model) {
    const NameIndex names = indexByName(model.tensors);
    Modules modules;
    const auto consider = [&](std::string_view name) {
        const auto* sign = std::ranges::find_if(signs, [&](const Sign& each) { return name.ends_with(each.suffix); });
        if (sign == signs.end())
            return;
        const std::string_view module = name.substr(0, name.size() - sign->suffix.size());
        if (!sign->isAlsoOrdinary || hasNarrowWeight(model, names, module))
            modules.emplace(module);
    };
    for (const TensorPtr& tensor : model.tensors)
        consider(tensor->name);
    // A weight is no less scaled because its scale lies in a shard that is missing.
    for (const ShardIndex& index : model.indexes) {
        const std::string prefix = index.component.empty() ? std::string() : index.component + '/';
        for (const Json entry : (index.json ? index.json->root()["weight_map"] : Json()).children())
            consider(prefix + std::string(entry.key()));
    }
    return modules;
}

} // namespace

void addPackedSiblings(const Model& model, std::unordered_set<TensorPtr>& chosen) {
    const Modules modules = packedModules(model);
    Modules touched;
    for (const TensorPtr& tensor : model.tensors) {
        if (const std::string* module = chosen.contains(tensor) ? moduleOf(tensor->name, modules) : nullptr)
            touched.insert(*module);
    }
    for (const TensorPtr& tensor : model.tensors) {
        if (moduleOf(tensor->name, touched))
            chosen.insert(tensor);
    }
}

void markPackedWeights(Model& model) {
    const Modules modules = packedModules(model);
    if (modules.empty())
        return;

    const QString reason =
        msg("it is part of a packed or scaled weight, which Weightsmith copies as stored but does not decode");
    std::vector<TensorPtr> tensors = model.tensors;
    for (TensorPtr& tensor : tensors) {
        if (!tensor->whyOpaque.isEmpty() || !moduleOf(tensor->name, modules))
            continue;
        auto marked = std::make_shared<Tensor>(*tensor);
        marked->whyOpaque = reason;
        tensor = std::move(marked);
    }
    model.tensors = std::move(tensors);
}

} // namespace ws::safetensors
