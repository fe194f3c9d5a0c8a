#include "core/converter/converter.h"

namespace ws {
namespace {

void addRemarks(Edit& edit, const Edit& other) {
    edit.notices += other.notices;
    edit.erasures += other.erasures;
    std::ranges::copy(other.questions, std::back_inserter(edit.questions));
}

} // namespace

QuantPlan planConversion(const Model& folder, const Edit& converted, const QuantRecipe& recipe,
                         const Preset* projectorPreset, const ImportanceMatrix* importance) {
    Edit whole = converted;
    Model model = *converted.result;
    const Preset* forTower = projectorPreset || !recipe.quantizesTowers ? projectorPreset : recipe.preset;
    if (const ModelPtr projector = model.pendingProjector(); projector && forTower) {
        // A tower has no head or layers that a mix would single out.
        const QuantPlan tower =
            planQuantization(*projector, {.preset = forTower, .isPure = true, .quantizesTowers = true}, nullptr);
        if (!tower.edit.result)
            return {.errors = tower.errors};
        if (std::ranges::any_of(tower.rows, [](const QuantRow& row) { return row.type->bitsPerWeight() < 16; }))
            whole.notices << msg(
                "The vision tower is quantized to %1, so it may see worse, and an audit warns of that.",
                forTower->name);
        addRemarks(whole, tower.edit);
        model.converted =
            std::make_shared<PendingConversion>(PendingConversion{model.converted->source, tower.edit.result});
    } else if (projectorPreset) {
        whole.notices << msg("There is no mmproj file to give the type %1.", projectorPreset->name);
    }

    QuantPlan plan = planQuantization(model, recipe, importance);
    addRemarks(whole, plan.edit);
    whole.result = nullptr;
    if (plan.edit.result) {
        auto result = std::make_shared<Model>(*plan.edit.result);
        result->pendingOperation = model.pendingOperation;
        whole.result = std::move(result);
        if (!plan.edit.summary.isEmpty())
            whole.summary = formatList({whole.summary, plan.edit.summary});
        plan.filesBefore = fileSizesOf(folder);
    }
    plan.edit = std::move(whole);
    return plan;
}

} // namespace ws
