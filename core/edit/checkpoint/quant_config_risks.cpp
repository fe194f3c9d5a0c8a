#include "core/edit/checkpoint/quant_config_risks.h"

#include "core/audit/rules.h"
#include "core/base/grouped_messages.h"

namespace ws {
namespace {

/// By the id of each tensor that the audit finds at odds with the config, whether the config expects it packed.
std::unordered_map<uint64_t, bool> misstatedWeights(const Model& model) {
    const CheckpointPtr checkpoint = loadCheckpoint(std::make_shared<Model>(model));
    Findings findings;
    rules::checkQuantConfig(*checkpoint, findings);
    std::unordered_map<uint64_t, bool> misstated;
    for (const Finding& finding : findings.take()) {
        const bool isExpectedPacked = std::string_view(finding.rule) == "targeted_but_not_quantized";
        if (!isExpectedPacked && !hasWord("ignored_but_quantized untargeted_but_quantized no_recipe", finding.rule))
            continue;
        for (const size_t position : finding.tensors)
            misstated.emplace(checkpoint->tensor(position).id, isExpectedPacked);
    }
    return misstated;
}

} // namespace

QStringList quantConfigRisks(const Model& before, const Model& after) {
    const auto recipeOf = [](const Model& model) {
        return model.config ? model.config->root()["quantization_config"].raw() : std::string_view();
    };
    const bool changesPackedModel = before.hasPackedWeights() && before.tensors != after.tensors;
    if (!after.config || (!changesPackedModel && recipeOf(before) == recipeOf(after)))
        return {};
    const auto misstated = misstatedWeights(after);
    const auto known = misstated.empty() ? misstated : misstatedWeights(before);
    GroupedMessages risks;
    for (const TensorPtr& tensor : after.tensors) {
        if (const auto found = misstated.find(tensor->id); found != misstated.end() && !known.contains(tensor->id))
            risks.add(msg(found->second
                              ? "By the quantization config a loader expects these packed, and they are not"
                              : "By the quantization config a loader expects these plain, and they are packed"),
                      tensor->name);
    }
    return risks.messages();
}

} // namespace ws
