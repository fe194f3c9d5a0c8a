#include "core/audit/fused_scales.h"

#include "core/naming/fused_modules.h"
#include "core/naming/paths.h"

#include <cmath>

namespace ws {
namespace {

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

/// The positions of the NVFP4 weights that become each matrix.
std::vector<std::vector<size_t>> fusedWeightsOf(const Checkpoint& checkpoint) {
    const std::vector<TensorPtr>& tensors = checkpoint.model->tensors;
    std::vector<std::vector<size_t>> fused = fusedSetsOf(tensors, Fusion::Certain);
    for (size_t position = 0; position < tensors.size(); ++position) {
        if (lastStepOf(parentOf(tensors[position]->name)) == "gate_up_proj")
            fused.push_back({position});
    }
    for (std::vector<size_t>& set : fused) {
        std::erase_if(set, [&](size_t position) {
            const Tensor& tensor = *tensors[position];
            return tensor.storedType()->name != "NVFP4" || !tensor.packing || !tensor.whyUnusable().isEmpty();
        });
    }
    std::erase(fused, std::vector<size_t>());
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
            if (!hasWord(names, lastStepOf(part->name)) || (count != experts && count != 2 * experts))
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
    for (const std::vector<size_t>& weights : fusedWeightsOf(checkpoint)) {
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
