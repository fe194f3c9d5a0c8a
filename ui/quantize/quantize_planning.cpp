#include "ui/quantize/quantize_planning.h"

#include "core/edit/pack/pack.h"
#include "core/fit/preset_trials.h"

namespace ws {
namespace {

FitSubject subjectOf(const QuantizeChoices& choices, QuantizePlanned& planned) {
    if (!choices.conversion)
        return FitSubject::of(choices.model);
    const Model& folder = *choices.model;
    const ConverterOptions& options = *choices.conversion;
    if (!planned.converted || planned.converted->options != options)
        planned.converted = std::make_shared<ConvertedFolder>(
            ConvertedFolder{options, attempt([&] { return convertToGguf(folder, options); }), hasVisionTower(folder)});
    if (!planned.converted->edit)
        throw Error(planned.converted->edit.error());
    return FitSubject::ofFolder(choices.model, *planned.converted->edit, choices.projectorPreset);
}

void planPreset(const FitSubject& subject, const QuantizeChoices& choices, QuantizePlanned& planned) {
    planned.plan = std::make_shared<QuantPlan>(subject.plan(choices.recipe, choices.importance.get()));
    if (!planned.plan->edit.result)
        return;
    for (const PresetOutlook& outlook :
         presetOutlooks(*subject.model, choices.recipe, choices.importance != nullptr, *planned.plan))
        planned.presetSizes[outlook.preset] = outlook.bytes;
}

/// Norms never change, and their rows would take room from the curve.
LayerGrid withoutNorms(const LayerGrid& whole, const std::vector<Identity>& identities) {
    LayerGrid grid{.title = whole.title, .layers = whole.layers};
    for (const auto& [place, cell] : whole.cells) {
        if (identities[cell.tensors.front()].family == Family::Norms)
            continue;
        if (grid.roles.empty() || grid.roles.back() != whole.roles[place.first])
            grid.roles.push_back(whole.roles[place.first]);
        grid.cells[{grid.roles.size() - 1, place.second}] = cell;
    }
    return grid;
}

void planFit(const FitSubject& subject, const QuantizeChoices& choices, const SizeGoal& goal,
             QuantizePlanned& planned) {
    if (!planned.scene)
        planned.scene = FitScene::of(subject, choices.recipe, goal.types, choices.probes);
    // The curve stays in view while a size is half typed.
    planned.fit = std::make_shared<Fit>();
    planned.fit = std::make_shared<Fit>(planned.scene->fitter.fit(FitSize::parse(goal.size)));
    planned.plan = {planned.fit, &planned.fit->plan};
    if (!planned.plan->edit.result)
        return;
    auto types = std::make_shared<Snapshot>();
    types->model = planned.plan->edit.result;
    types->inventory = takeInventory(*types->model);
    for (LayerGrid& grid : types->inventory.grids)
        grid = withoutNorms(grid, types->inventory.identities);
    planned.types = std::move(types);
}

} // namespace

QuantizePlanned planChoices(const QuantizeChoices& choices, const QuantizePlanned& earlier) {
    QuantizePlanned planned{.converted = earlier.converted, .scene = choices.probes ? earlier.scene : nullptr};
    const Result<void> outcome = attempt([&] {
        if (choices.recipe.scheme) {
            planned.plan = std::make_shared<QuantPlan>(planPacking(*choices.model, choices.recipe));
            return;
        }
        const FitSubject subject = subjectOf(choices, planned);
        planned.gguf = subject.model;
        if (!choices.goal)
            planPreset(subject, choices, planned);
        else if (choices.probes)
            planFit(subject, choices, *choices.goal, planned);
        else
            FitSize::parse(choices.goal->size);
    });
    if (!outcome)
        planned.plan = std::make_shared<QuantPlan>(QuantPlan{.errors = {outcome.error().message()}});
    return planned;
}

} // namespace ws
