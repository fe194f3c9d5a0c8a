#include "core/repair/remedy.h"

#include "core/analysis/caveats.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/keys/config_edits.h"
#include "core/edit/keys/key_edits.h"
#include "core/edit/untying.h"
#include "core/repair/mend_files.h"
#include "core/repair/move_tensors.h"
#include "core/repair/restore.h"

namespace ws {
namespace {

using Kind = Remedy::Kind;

/// The rules whose findings mean that a family is not what its source had.
constexpr std::string_view damageRules =
    "lost missing quantized changed large_error non_finite shape scales bad_scale all_zero files routing_bias";

/// "the vision tower"
QString nounOf(Family family) {
    const std::map<Family, const char*> special{{Family::Mtp, "the MTP layers"},
                                                {Family::Router, "the routing biases"},
                                                {Family::Other, "the modules outside the language model"}};
    return special.contains(family) ? msg(special.at(family)) : msg("the %1", familyTitle(family).toLower());
}

Remedy settingsRemedy(const std::vector<Mend>& mends) {
    const Mend& first = mends.front();
    return {.kind = Kind::Settings,
            .mends = mends,
            .title = msg("Set %1 to %2", first.key, first.value),
            .mayHideLoss = std::ranges::any_of(mends, &Mend::mayHideLoss)};
}

/// Whether the quantization config describes nothing that is stored, as after an adapter was merged in 16 bits.
bool isRecipeStale(const Checkpoint& checkpoint) {
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Tensor& tensor = checkpoint.tensor(position);
        const bool isScale =
            checkpoint.identities[position].suffix.ends_with("_scale") || tensor.name.ends_with("k_scale");
        if (isScale || !tensor.whyOpaque.isEmpty() || isStoredQuantized(tensor, checkpoint.identities[position]))
            return false;
    }
    // Rotated weights need their config even in 16 bits.
    return checkpoint.quantConfig && checkpoint.model->isComplete() && Caveats(*checkpoint.model).rotation().isEmpty();
}

std::optional<Remedy> recipeRemedy(const Audit& audit, const Finding& finding) {
    if (!hasWord("not_compressed targeted_but_not_quantized dead_pattern", finding.rule))
        return std::nullopt;
    if (isRecipeStale(*audit.checkpoint))
        return Remedy{.kind = Kind::DropRecipe, .title = msg("Drop the quantization config")};
    if (!finding.isOf("targeted_but_not_quantized") || !finding.family)
        return std::nullopt;
    return Remedy{.kind = Kind::Exempt,
                  .family = finding.family,
                  .title = msg("Add %1 to the ignore list", nounOf(*finding.family))};
}

std::optional<Remedy> damageRemedy(const Audit& audit, const Finding& finding) {
    const bool isDamage = finding.family && hasWord(damageRules, finding.rule) && isRestorable(*finding.family) &&
                          (finding.family != Family::Router || finding.isOf("routing_bias"));
    const std::optional<Remedy> restoring =
        isDamage ? std::optional(restorationOf(audit, *finding.family)) : std::nullopt;
    const std::optional<Remedy> mending =
        finding.mends.empty() ? std::nullopt : std::optional(settingsRemedy(finding.mends));
    // What was lost is better brought back than written off.
    const bool prefersRestoring =
        restoring && (restoring->whyNot.isEmpty() || (restoring->needsReference && mending && mending->mayHideLoss));
    return prefersRestoring || !mending ? restoring : mending;
}

void mendSettings(Draft& draft, const std::vector<Mend>& mends) {
    for (const Mend& mend : mends) {
        if (draft.model.format == Format::Gguf)
            assignKey(draft, mend.key + '=' + mend.value);
        else
            setConfigValue(draft, "config.json", mend.key, mend.value);
    }
}

void exempt(Draft& draft, const Audit& audit, const Remedy& remedy) {
    std::vector<std::string> names;
    for (const Finding& finding : audit.findings) {
        if (finding.isOf("targeted_but_not_quantized") && finding.family == remedy.family)
            std::ranges::transform(finding.tensors, std::back_inserter(names),
                                   [&](size_t position) { return audit.checkpoint->tensor(position).name; });
    }
    draft.notices += exemptFromQuantConfig(draft.model, names);
    draft.steps << msg("add %1 to the ignore list", nounOf(remedy.family.value_or(Family::Other)));
}

} // namespace

Remedy restorationOf(const Audit& audit, Family family) {
    return {.kind = Kind::Restore,
            .family = family,
            .title = msg("Restore %1", nounOf(family)),
            .whyNot = whyNotRestored(audit, family),
            .needsReference = !audit.evidence.referenceCheck};
}

std::optional<Remedy> remedyFor(const Audit& audit, const Finding& finding) {
    const Checkpoint& checkpoint = *audit.checkpoint;
    if (finding.severity == Finding::Severity::Info)
        return std::nullopt;
    if (finding.cause != Problem::Cause::Other) {
        const QString title = filesRemedyTitle(checkpoint);
        // The tensors that the index lists and no shard holds are restored with their family.
        return title.isEmpty() ? std::nullopt : std::optional(Remedy{.kind = Kind::Files, .title = title});
    }
    if (!finding.moves.empty()) {
        const bool hasAdapter =
            std::ranges::any_of(audit.findings, [](const Finding& each) { return each.isOf("unmerged_adapter"); });
        return Remedy{.kind = Kind::Move,
                      .family = finding.family,
                      .title = msg("Move %1", nounOf(finding.family.value_or(Family::Other))),
                      .whyNot = hasAdapter ? msg("its adapter must be merged first") : QString()};
    }
    if (finding.isOf("tied_head") && checkpoint.tying.rules.unties != Answer::No)
        return Remedy{.kind = Kind::Untie, .title = msg("Untie the head")};
    if (std::optional<Remedy> remedy = recipeRemedy(audit, finding))
        return remedy;
    const auto holdsSome = [&](const ModelPtr& shard) {
        return std::ranges::any_of(shard->tensors, [&](const TensorPtr& tensor) {
            return identify(tensor->name, checkpoint.facts).family == finding.family;
        });
    };
    if (hasWord("missing lost", finding.rule) && std::ranges::any_of(checkpoint.omittedShards, holdsSome)) {
        if (const QString title = filesRemedyTitle(checkpoint); !title.isEmpty())
            return Remedy{.kind = Kind::Files, .title = title};
    }
    std::optional<Remedy> remedy = damageRemedy(audit, finding);
    const auto isOfProjectorFile = [](const Mend& mend) { return mend.key.starts_with("clip."); };
    if (remedy && checkpoint.projector && std::ranges::any_of(remedy->mends, isOfProjectorFile))
        remedy->whyNot = msg("that key is in %1, which is repaired by itself", checkpoint.projector->label());
    return remedy;
}

std::vector<Remedy> remediesOf(const Audit& audit) {
    std::vector<Remedy> remedies;
    for (const Finding& finding : audit.findings) {
        const std::optional<Remedy> remedy = remedyFor(audit, finding);
        const auto isSame = [&](const Remedy& other) { return remedy->isSameAs(other); };
        if (remedy && remedy->whyNot.isEmpty() && !remedy->mayHideLoss && std::ranges::none_of(remedies, isSame))
            remedies.push_back(*remedy);
    }
    std::ranges::stable_sort(remedies, {}, &Remedy::kind);
    return remedies;
}

void applyRemedy(Draft& draft, const Audit& audit, const Remedy& remedy) {
    if (!remedy.whyNot.isEmpty())
        fail("%1: that cannot be done, as %2.", remedy.title, remedy.whyNot);
    draft.isAuditedAfterwards = true;
    draft.model.pendingOperation = "repair";
    const Family family = remedy.family.value_or(Family::Other);
    switch (remedy.kind) {
    case Kind::Files:
        return mendFiles(draft, audit);
    case Kind::Move:
        draft.steps << msg("move %1 (%2)", nounOf(family),
                           counted(moveTensors(draft, audit, family), "%1 tensor", "%1 tensors"));
        return;
    case Kind::Restore:
        draft.steps << msg("restore %1 (%2)", nounOf(family),
                           counted(restore(draft, audit, family), "%1 tensor", "%1 tensors"));
        return;
    case Kind::Settings:
        if (remedy.mayHideLoss)
            draft.questions.push_back(
                {Question::Kind::UnknownRule,
                 msg("If the setting is right and the tensors were lost, this only hides the loss, and the model may "
                     "load and give wrong answers. %1?",
                     remedy.title)});
        return mendSettings(draft, remedy.mends);
    case Kind::Untie:
        untieIfBothAreStored(draft, audit.checkpoint->tying);
        draft.steps << msg("untie the head");
        return;
    case Kind::DropRecipe:
        draft.notices += removeQuantConfig(draft.model);
        draft.steps << msg("drop the quantization config");
        return;
    case Kind::Exempt:
        return exempt(draft, audit, remedy);
    }
}

} // namespace ws
