#include "core/repair/source_checks.h"

#include "core/analysis/caveats.h"
#include "core/audit/deep_scan.h"
#include "core/naming/tower_map.h"

namespace ws {
namespace {

uint64_t widthOf(const Checkpoint& checkpoint) {
    return checkpoint.tying.embeddings ? rowLength(checkpoint.tensor(*checkpoint.tying.embeddings).data.shape) : 0;
}

/// A sibling may share the language model, and have a tower of another kind or size.
void verifyTowersAreAlike(const Checkpoint& checkpoint, const Checkpoint& reference, Family family) {
    const std::string_view ownType = checkpoint.config()["model_type"].string();
    const std::string_view theirType = reference.config()["model_type"].string();
    if (ownType != theirType && !anatomy::partsOf(ownType).empty() && !theirType.empty())
        fail("the reference is a %1 model, and this is a %2 model", theirType, ownType);
    for (const Json section : checkpoint.config().children()) {
        const Tower tower = section.isObject() ? towerHintedBy(section.key()) : Tower::Text;
        if (tower == Tower::Text || (familyOfTower(tower) != family && family != Family::Projector))
            continue;
        for (const Json setting : section.children()) {
            const Json theirs = reference.config()[section.key()][setting.key()];
            const bool isSize = setting.count() && theirs.count() && !setting.key().contains("token");
            if (isSize && setting.count() != theirs.count())
                fail("the reference has a %1.%2 of %3, and this model one of %4", section.key(), setting.key(),
                     theirs.raw(), setting.raw());
        }
    }
}

struct SignsOfTuning {
    bool inMatrices = false; ///< the layers', the embeddings or the head
    bool inOutputNorm = false;
    bool areUnread = false;

    SignsOfTuning(const Audit& audit, Family restored) {
        for (size_t position = 0; position < audit.statuses.size(); ++position) {
            const Identity& identity = audit.checkpoint->identities[position];
            if (identity.tower != Tower::Text || identity.family == restored)
                continue;
            areUnread = areUnread || audit.evidence.referenceCheck->standings[position].kind == Standing::Kind::Unread;
            if (audit.statuses[position] != Preservation::Changed)
                continue;
            inMatrices = inMatrices || audit.checkpoint->tensor(position).data.shape.size() > 1;
            inOutputNorm = inOutputNorm || identity.role == "output_norm";
        }
    }
};

} // namespace

void verifyKinship(const Checkpoint& checkpoint, const Checkpoint& reference, Family family) {
    const ModelFacts& ours = checkpoint.facts;
    const ModelFacts& theirs = reference.facts;
    const bool areLanguageModels = !isProjectorFile(*checkpoint.model) && !isProjectorFile(*reference.model);
    if (areLanguageModels && architecturesDiffer(ours.architecture, theirs.architecture))
        fail("the reference is a %1 model, and this is a %2 model", theirs.architecture, ours.architecture);
    if (widthOf(checkpoint) > 0 && widthOf(reference) > 0 && widthOf(checkpoint) != widthOf(reference))
        fail("the reference has a width of %1, and this model one of %2", widthOf(reference), widthOf(checkpoint));
    if (!isTower(family) && family != Family::Other)
        return;
    if (std::ranges::none_of(reference.identities, isToBePreserved) && reference.model->isComplete())
        fail("the reference has no tower, so it is not this model’s source");
    verifyTowersAreAlike(checkpoint, reference, family);
}

bool hasOwnValues(const Audit& audit, size_t position) {
    const Standing& standing = audit.evidence.referenceCheck->standings[position];
    // Zeros are exactly as far off as the reference is large.
    const bool isWiped = std::abs(standing.error.relativeRmse() - 1) < 1e-4;
    return audit.statuses[position] == Preservation::Changed && standing.kind == Standing::Kind::Differs &&
           standing.error.unequalNonFinite == 0 && !isWiped;
}

void verifyFinite(const Model& reference, std::vector<TensorPtr> tensors) {
    if (reference.isRemote())
        return;
    const CheckpointPtr taken =
        loadCheckpoint(std::make_shared<Model>(Model{.format = reference.format, .tensors = std::move(tensors)}));
    for (const Finding& finding : deepScan(*taken, {})) {
        if (finding.isOf("non_finite"))
            fail("%1 is damaged itself: %2 holds NaN or infinity.", reference.label(),
                 taken->tensor(finding.tensors.front()).name);
    }
}

void weighSource(Draft& draft, const Audit& audit, Family family, bool overwrites) {
    const Model& model = *audit.checkpoint->model;
    const Model& reference = *audit.evidence.referenceCheck->reference->model;
    const SignsOfTuning signs(audit, family);
    const bool isHead = family == Family::LmHead;
    const bool meetsText = isHead || family == Family::Projector || family == Family::Mtp;
    const auto ask = [&](const QString& text) { draft.questions.push_back({Question::Kind::UnknownRule, text}); };
    if (meetsText && Caveats(model).rotation() != Caveats(reference).rotation())
        ask(msg("The language model’s weights are rotated, and the reference’s tensors do not fit those. Restore them "
                "anyway?"));
    else if ((signs.inMatrices && (overwrites || isHead)) || (signs.inOutputNorm && isHead))
        ask(msg("The language model differs from that of %1, so this may be a tune of it. Restoring would then undo a "
                "part of the tuning. Restore them anyway?",
                reference.label()));
    else if (isHead && tokenizersDiffer(tokenizerFingerprint(model), tokenizerFingerprint(reference)))
        ask(msg("%1 has another tokenizer, so its head may stand for other tokens. Restore it anyway?",
                reference.label()));
    else if (signs.areUnread && (isHead || overwrites))
        draft.notices << msg("The language model was not compared with that of %1. If this is a tune of it, restoring "
                             "undoes a part of the tuning.",
                             reference.label());
    else if (overwrites && !isHead)
        draft.notices << msg(
            "%1: values of its own are replaced. If they were trained, repair the other families one by one instead.",
            familyTitle(family));
}

} // namespace ws
