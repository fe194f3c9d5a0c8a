#pragma once

#include "core/converter/converter.h"
#include "ui/quantize/fit_view.h"
#include "ui/quantize/size_form.h"

/// What the quantize dialog works out in the background, and what it keeps from one plan to the next.
namespace ws {

/// A folder as a GGUF. Its tokenizer takes a while to read, so it lasts until the options change.
struct ConvertedFolder {
    ConverterOptions options;
    Result<Edit> edit;
    bool hasTower = false;
};

struct QuantizeChoices {
    ModelPtr model;
    std::optional<ConverterOptions> conversion;
    const Preset* projectorPreset = nullptr;
    QuantRecipe recipe;
    std::shared_ptr<const ImportanceMatrix> importance;
    std::optional<SizeGoal> goal;
    ProbesPtr probes; ///< for the goal; null while there are none
};

struct QuantizePlanned {
    /// A failure is a plan too, as it has to take the last one's place, whose errors may still be arriving.
    std::shared_ptr<const QuantPlan> plan = std::make_shared<QuantPlan>();
    std::shared_ptr<const ConvertedFolder> converted;
    ModelPtr gguf; ///< the model or its conversion; null if that failed
    std::map<const Preset*, uint64_t> presetSizes;

    std::shared_ptr<const FitScene> scene; ///< this and the rest are of a goal that has its probes
    std::shared_ptr<const Fit> fit;
    SnapshotPtr types;
};

/// Takes from `earlier` the conversion if its options are the same, and the scene if it has one.
QuantizePlanned planChoices(const QuantizeChoices& choices, const QuantizePlanned& earlier);

} // namespace ws
