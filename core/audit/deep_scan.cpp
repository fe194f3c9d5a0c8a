#include "core/audit/deep_scan.h"

#include "core/analysis/tile_walk.h"
#include "core/audit/fused_scales.h"
#include "core/base/scratch.h"
#include "core/codec/sums.h"
#include "core/formats/packed/part_names.h"

#include <cmath>

namespace ws {
namespace {

using enum Finding::Severity;

struct Counts {
    uint64_t zeros = 0;
    uint64_t nans = 0;
    uint64_t infinities = 0;

    void add(const Counts& other) { *this = {zeros + other.zeros, nans + other.nans, infinities + other.infinities}; }
};

struct ScaleKind {
    std::string_view names; ///< the last segment of a tensor's name
    const char* title;
    bool coversAMatrix = true; ///< or all of its inputs, so that a single zero is ruinous
};

constexpr auto scaleKinds = std::to_array<ScaleKind>({
    {"weight_scale weight_scale_inv scale_weight qscale_weight", "scales", false},
    {"weight_global_scale weight_scale_2", "global scales"},
    {"input_scale input_global_scale input_scale_ub activation_scale scale_input qscale_act", "input scales"},
    {"output_scale output_global_scale", "output scales"},
    {"k_scale v_scale kv_scale q_scale prob_scale", "attention and KV-cache scales"},
});

std::string_view leafOf(std::string_view name) {
    return name.substr(name.rfind('.') + 1);
}

/// Null unless the name shows a quantization's scale. Other tensors have "scale" in their names too, and are learned.
const ScaleKind* scaleKindNamed(std::string_view leaf) {
    const auto* kind =
        std::ranges::find_if(scaleKinds, [&](const ScaleKind& each) { return hasWord(each.names, leaf); });
    return kind == scaleKinds.end() ? nullptr : kind;
}

/// Null for codes, zero points and other parts that are no scale.
const ScaleKind* scaleKindOfPart(const Tensor& part) {
    const packed::PartName& name = packed::partNameOf(part.name);
    // Bare parameters have theirs after an underscore: `down_proj_input_scale`.
    const ScaleKind* named = name.suffix.empty() ? nullptr : scaleKindNamed(name.suffix.substr(1));
    return named || !(packed::isScale(name.role) || name.suffix.contains("scale")) ? named : scaleKinds.data();
}

struct Scanned {
    size_t position = 0;
    TensorData data;
    const ScaleKind* scale = nullptr;
};

template <typename Number>
Counts countsOf(std::span<const Number> values) {
    if (const ValueSums sums = sumValues(values); std::isfinite(sums.squares))
        return {static_cast<uint64_t>(sums.zeros)};
    Counts counts;
    for (const Number value : values) {
        counts.zeros += value == 0 ? 1 : 0;
        counts.nans += std::isnan(value) ? 1 : 0;
        counts.infinities += std::isinf(value) ? 1 : 0;
    }
    return counts;
}

Counts countsOf(const TensorData& data, Tile tile) {
    if (isWide(data.type)) {
        const Scratch<double> values(tile.count);
        readWide(data, tile.first, values.span());
        return countsOf<double>(values.span());
    }
    const Scratch<float> values(tile.count);
    data.readValues(tile.first, values.span());
    return countsOf<float>(values.span());
}

std::vector<Scanned> whatToScan(const Checkpoint& checkpoint, Findings& findings) {
    std::vector<Scanned> items;
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Tensor& tensor = checkpoint.tensor(position);
        if (!tensor.whyUnusable().isEmpty())
            findings.say(Warning, "not_scanned", msg("Tensors that cannot be read or decoded are not scanned."))
                .tensors.push_back(position);
        else if (tensor.data.type->holdsWeights())
            items.push_back({position, tensor.data, scaleKindNamed(leafOf(tensor.name))});
        // A scale in bytes is a code, whose faults show in the weight's values.
        for (const TensorPtr& part : tensor.parts()) {
            const ScaleKind* kind = scaleKindOfPart(*part);
            if (kind && part->whyUnusable().isEmpty() && part->data.type->holdsWeights())
                items.push_back({position, part->data, kind});
        }
    }
    return items;
}

void report(const Checkpoint& checkpoint, const Scanned& item, const Counts& counts, Findings& findings) {
    const Identity& identity = checkpoint.identities[item.position];
    const auto say = [&](Finding::Severity severity, const char* rule, const char* text, const auto&... more) {
        std::vector<size_t>& tensors =
            findings.say(severity, rule, msg(text, familyTitle(identity.family), more...), identity.family).tensors;
        if (tensors.empty() || tensors.back() != item.position)
            tensors.push_back(item.position);
    };
    const auto [zeros, nans, infinities] = counts;
    const bool isAllZero = zeros > 0 && zeros == item.data.elements();
    if (item.scale) {
        if (nans + infinities > 0)
            say(Fault, "bad_scale", "%1: %2 are NaN or infinite.", msg(item.scale->title));
        else if (zeros > 0 && item.scale->coversAMatrix)
            say(Fault, "bad_scale", "%1: %2 are zero.", msg(item.scale->title));
        else if (zeros > 0)
            say(isAllZero ? Fault : Warning, "bad_scale",
                isAllZero ? "%1: a whole scale tensor is zero."
                          : "%1: some scales are zero, which erases the weights under them.");
        return;
    }
    // An infinite clamp is no clamp.
    const bool isClamp = identity.tail.ends_with("put_min") || identity.tail.ends_with("put_max");
    if (nans > 0)
        say(Fault, "non_finite", "%1: values are NaN.");
    if (infinities > 0 && !isClamp)
        say(Fault, "non_finite", "%1: values are infinite.");
    if (isAllZero && !isClamp && !checkpoint.tensor(item.position).name.ends_with("_zero_point"))
        say(identity.suffix == "bias"                                 ? Info
            : isTower(identity.family) && item.data.shape.size() == 2 ? Fault
                                                                      : Warning,
            "all_zero",
            identity.suffix == "bias" ? "%1: biases are all zero, as untrained ones are."
                                      : "%1: tensors are all zero.");
}

} // namespace

std::vector<Finding> deepScan(const Checkpoint& checkpoint, const Job& job) {
    Findings findings;
    std::vector<Scanned> items = whatToScan(checkpoint, findings);
    std::vector<uint64_t> sizes;
    std::ranges::transform(items, std::back_inserter(sizes), [](const Scanned& item) { return item.data.elements(); });
    const std::vector<Result<Counts>> counts =
        sumOverTiles(sizes, job, [&](size_t item, Tile tile) { return countsOf(items[item].data, tile); });
    checkFusedScales(checkpoint, job, findings);
    checkpoint.model->verifyUnchanged();
    for (size_t item = 0; item < items.size(); ++item) {
        if (counts[item]) {
            report(checkpoint, items[item], *counts[item], findings);
            continue;
        }
        Finding& finding = findings.say(Fault, "unreadable", msg("Values cannot be read."));
        if (finding.tensors.empty())
            finding.message += ' ' + counts[item].error().message();
        finding.tensors.push_back(items[item].position);
    }
    return findings.take();
}

} // namespace ws
