#include "core/audit/fused_scales.h"

#include <cmath>

namespace ws {
namespace {

/// Sibling modules that take the same input, and so become one matrix.
constexpr auto fusedModules = std::to_array<std::string_view>(
    {"q_proj k_proj v_proj", "wq wk wv", "q_a_proj kv_a_proj_with_mqa", "wq_a wkv", "in_proj_qkv in_proj_z",
     "in_proj_b in_proj_a", "gate_proj up_proj", "w1 w3", "gate_up_proj"});

struct GlobalScale {
    std::string_view names;
    const char* finding;
};

constexpr auto globalScales = std::to_array<GlobalScale>({
    {"weight_global_scale weight_scale_2",
     "%1: weights that vLLM and SGLang join have different global scales. They apply one to all, which misscales the "
     "others."},
    {"input_global_scale input_scale",
     "%1: weights that vLLM and SGLang join have different input scales. They apply one to all, which can cost "
     "accuracy."},
});

std::pair<std::string_view, std::string_view> splitAtLastDot(std::string_view name) {
    const size_t leaf = name.rfind('.') + 1;
    return {name.substr(0, leaf > 0 ? leaf - 1 : 0), name.substr(leaf)};
}

/// The positions of the NVFP4 weights that become each matrix.
std::map<std::pair<std::string_view, size_t>, std::vector<size_t>> fusedWeightsOf(const Checkpoint& checkpoint) {
    std::map<std::pair<std::string_view, size_t>, std::vector<size_t>> fused;
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Tensor& tensor = checkpoint.tensor(position);
        if (tensor.storedType()->name != "NVFP4" || !tensor.packing || !tensor.whyUnusable().isEmpty())
            continue;
        const auto [parent, module] = splitAtLastDot(splitAtLastDot(tensor.name).first);
        const auto* kind =
            std::ranges::find_if(fusedModules, [&](std::string_view modules) { return hasWord(modules, module); });
        // These queries come from another input than their keys and values.
        const bool standsAlone =
            module == "q_proj" && (parent.ends_with("cross_attn") || parent.ends_with("encoder_attn"));
        if (kind != fusedModules.end() && !standsAlone)
            fused[{parent, kind - fusedModules.begin()}].push_back(position);
    }
    return fused;
}

/// The least and the greatest scale of one matrix.
struct ScaleRange {
    float least = std::numeric_limits<float>::infinity();
    float greatest = 0;

    /// A scale that is zero or not finite has a finding of its own.
    void add(float scale) {
        if (std::isnormal(scale))
            *this = {std::min(least, std::abs(scale)), std::max(greatest, std::abs(scale))};
    }

    /// The tolerance is vLLM's.
    bool isWide() const { return greatest > least * (1 + 1e-5F); }
};

/// A stack has scales for each expert, and two for each if it holds both gate and up.
bool scalesDiffer(const Checkpoint& checkpoint, const std::vector<size_t>& weights, std::string_view names) {
    std::vector<ScaleRange> ranges;
    for (const size_t position : weights) {
        const Tensor& weight = checkpoint.tensor(position);
        const uint64_t experts = weight.data.shape.size() == 3 ? weight.data.shape.front() : 1;
        for (const TensorPtr& part : weight.packing->parts) {
            const uint64_t count = part->data.elements();
            if (!hasWord(names, splitAtLastDot(part->name).second) || (count != experts && count != 2 * experts))
                continue;
            std::vector<float> scales(count);
            part->data.readValues(0, scales);
            ranges.resize(std::max<size_t>(ranges.size(), experts));
            for (size_t at = 0; at < count; ++at)
                ranges[at / (count / experts)].add(scales[at]);
        }
    }
    return std::ranges::any_of(ranges, &ScaleRange::isWide);
}

} // namespace

void checkFusedScales(const Checkpoint& checkpoint, const Job& job, Findings& findings) {
    for (const auto& entry : fusedWeightsOf(checkpoint)) {
        const std::vector<size_t>& weights = entry.second;
        for (const GlobalScale& scale : globalScales) {
            // The scan of each tensor says what cannot be read.
            const bool differ = attempt([&] { return scalesDiffer(checkpoint, weights, scale.names); }).value_or(false);
            job.throwIfStopped();
            if (!differ)
                continue;
            const Family family = checkpoint.identities[weights.front()].family;
            std::vector<size_t>& tensors =
                findings
                    .say(Finding::Severity::Warning, "fused_scales", msg(scale.finding, familyTitle(family)), family)
                    .tensors;
            tensors.insert(tensors.end(), weights.begin(), weights.end());
        }
    }
}

} // namespace ws
