#include "core/edit/cast/cast_unpacking.h"

#include "core/base/grouped_messages.h"
#include "core/edit/checkpoint/comfy_header.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/tensor_edits.h"
#include "core/model/arithmetic.h"

namespace ws {
namespace {

/// A loader swaps a whole module for a quantized one, so the stacked experts of one are all packed or none is.
void unpackRestOfModules(const Model& target, Model& result, CastPlan& plan) {
    std::set<std::string_view> modules;
    for (size_t position = 0; position < target.tensors.size(); ++position) {
        if (target.tensors[position]->packing && !result.tensors[position]->packing)
            modules.insert(moduleOfWeight(target.tensors[position]->name));
    }
    for (TensorPtr& tensor : result.tensors) {
        if (!tensor->packing || !modules.contains(moduleOfWeight(tensor->name)))
            continue;
        if (const QString reason = tensor->whyUnusable(); !reason.isEmpty())
            plan.errors << msg("%1 must be unpacked with the rest of its module, but %2.", tensor->name, reason);
        else
            tensor = withData(*tensor, encoded(tensor->data, types::bf16), msg("unpacked with its module"));
    }
}

/// Tells the user and the config about plain weights where a loader would expect packed ones.
void reportUnpacked(const Model& target, Model& result, const std::vector<std::string>& addedWeights,
                    const CastOptions& options, CastPlan& plan) {
    GroupedMessages notices;
    std::vector<std::string> names;
    std::vector<std::string> replaced;
    for (size_t position = 0; position < target.tensors.size(); ++position) {
        const Tensor& old = *target.tensors[position];
        const Tensor& now = *result.tensors[position];
        if (old.storedType() != now.storedType())
            replaced.push_back(old.name);
        if (!old.packing || now.packing)
            continue;
        notices.add(msg("Weightsmith does not write packed weights, so %1 becomes %2, and its scale tensors go",
                        old.storedType()->name, now.data.type->name),
                    old.name);
        names.push_back(old.name);
    }
    if (target.hasPackedWeights())
        std::ranges::copy(addedWeights, std::back_inserter(names));
    if (!options.onlyType)
        plan.notices += notices.messages();
    else if (!notices.messages().isEmpty())
        plan.notices << msg("The swapped weights need no scales, so their scale tensors go.");
    plan.notices += unlistFromComfyHeader(result, replaced);
    if (!names.empty() && (target.config || !isComfyCheckpoint(target)))
        plan.notices += exemptFromQuantConfig(result, names);
}

} // namespace

void followUnpacking(const Model& target, Model& result, const std::vector<std::string>& addedWeights,
                     const CastOptions& options, CastPlan& plan) {
    unpackRestOfModules(target, result, plan);
    reportUnpacked(target, result, addedWeights, options, plan);
}

} // namespace ws
