#pragma once

#include "core/edit/quantize/quantize.h"
#include "core/quality/quality.h"

/// The presets side by side, for one model.
namespace ws {

struct PresetOutlook {
    const Preset* preset = nullptr;
    uint64_t bytes = 0; ///< of the whole output, to within a few hundred
    std::vector<QuantRow> rows;
};

/// Each preset in place of that of `recipe`, and without its other model. `plan` is any sound plan of `model`, and
/// tells the size of what is no tensor.
std::vector<PresetOutlook> presetOutlooks(const Model& model, QuantRecipe recipe, bool hasImportance,
                                          const QuantPlan& plan);

/// Quantizes `reference` to each preset of at most `mostBytes`, the largest first, and measures that against it. They
/// get an importance matrix from our own text: that of the reference's cached probes, or a new one.
void measurePresets(const Contender& reference, uint64_t mostBytes, const QualityRequest& request, const Job& job,
                    const std::function<void(QualityPtr)>& deliver);

} // namespace ws
