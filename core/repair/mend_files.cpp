#include "core/repair/mend_files.h"

#include "core/audit/layer_runs.h"
#include "core/audit/omitted_shards.h"
#include "core/edit/tensor_edits.h"
#include "core/edit/tensors/shards.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/companions.h"
#include "core/formats/safetensors/shard_index.h"
#include "core/formats/shard_names.h"
#include "core/naming/paths.h"

namespace ws {
namespace {

using Cause = Problem::Cause;

bool has(const Model& model, Cause cause) {
    return std::ranges::count(model.problems, cause, &Problem::cause) > 0;
}

void forget(Model& model, Cause cause) {
    std::erase_if(model.problems, [cause](const Problem& problem) { return problem.cause == cause; });
}

bool isIndexed(const Model& model) {
    return !model.indexes.empty() &&
           std::ranges::all_of(model.indexes, [](const ShardIndex& index) { return index.json != nullptr; });
}

/// The names that the indexes list, and that neither the model nor the `others` hold.
QStringList unheldNames(const Model& model, const std::vector<ModelPtr>& others = {}) {
    std::unordered_set<std::string> held;
    std::unordered_set<std::string_view> plainModules;
    for (const TensorPtr& tensor : model.tensors) {
        held.insert(tensor->name);
        if (!tensor->change.isEmpty() && !tensor->packing && tensor->data.type->bitsPerWeight() >= 16 &&
            tensor->name.ends_with(".weight"))
            plainModules.insert(parentOf(tensor->name));
        for (const TensorPtr& part : tensor->parts())
            held.insert(part->name);
    }
    for (const ModelPtr& other : others)
        std::ranges::transform(other->tensors, std::inserter(held, held.end()), &Tensor::name);
    QStringList names;
    for (const ShardIndex& index : model.indexes) {
        for (const Json entry : (index.json ? index.json->root()["weight_map"] : Json()).children()) {
            const std::string name = componentPrefix(index.component).append(entry.key());
            // A weight that was restored has no use for its old codes and scales.
            const bool isSpent = plainModules.contains(parentOf(name)) && lastStepOf(name) != "bias";
            if (!held.contains(name) && !isSpent)
                names << displayText(name);
        }
    }
    return names;
}

/// Whether the files' own names show that none of them is missing.
bool formWholeSet(const Checkpoint& checkpoint) {
    QStringList names;
    for (const Shard& shard : checkpoint.model->shards)
        names << shard.name;
    for (const ModelPtr& shard : checkpoint.omittedShards)
        names << shard->shards.front().name;
    names.removeAll(QString());
    const auto first = names.isEmpty() ? std::nullopt : ShardName::parse(names.front());
    return first && std::ranges::all_of(std::views::iota(size_t{1}, first->count + 1),
                                        [&](size_t number) { return names.contains(first->sibling(number)); });
}

void takeIn(Model& model, const std::vector<ModelPtr>& shards) {
    // A model that could not be read at all has one shard without a name.
    if (model.tensors.empty())
        model.shards.clear();
    model.tensors = unfolded(model.tensors);
    for (const ModelPtr& shard : shards) {
        for (const TensorPtr& tensor : shard->tensors)
            model.tensors.push_back(
                changedWithParts(*tensor, [&](Tensor& taken) { taken.shard = model.shards.size(); }));
        model.shards.push_back(shard->shards.front());
        std::ranges::copy(shard->inputs, std::back_inserter(model.inputs));
        std::ranges::copy(shard->problems, std::back_inserter(model.problems));
        model.otherWeights.removeAll(shard->shards.front().name);
    }
    foldPackedWeights(model);
    safetensors::noteOtherWeights(model, model.otherWeights);
}

void rebuildIndexes(Model& model, bool renumbers) {
    forget(model, Cause::Index);
    forget(model, Cause::AbsentShard);
    if (renumbers)
        renumberShards(model);
    Model stored = model;
    stored.tensors = unfolded(model.tensors);
    for (ShardIndex& index : model.indexes)
        index.json = JsonDocument::parse(safetensors::indexText(stored, index));
}

/// Those of the names whose loss only the index may show: weights that the model has a use for, beyond any outline.
QStringList maybeNeeded(const Audit& audit, const QStringList& names) {
    const Checkpoint& checkpoint = *audit.checkpoint;
    const ReferenceCheck* check = audit.evidence.referenceCheck.get();
    const bool isOutlined = rules::followsOutline(checkpoint);
    std::set<Family> stored;
    std::ranges::transform(checkpoint.identities, std::inserter(stored, stored.end()), &Identity::family);
    QStringList needed;
    for (const QString& each : names) {
        const std::string name = each.toStdString();
        const Identity identity = identify(name, checkpoint.facts);
        const bool isInLayer =
            identity.tower == Tower::Text && identity.layer >= 0 && !identity.role.empty() && !isOutlined;
        const bool isInSource = !check || check->reference->model->find(name);
        if (hasWord("weight bias", lastStepOf(name)) && isInSource &&
            (isInLayer || (isToBePreserved(identity) && stored.contains(identity.family))))
            needed << each;
    }
    return needed;
}

} // namespace

QString filesRemedyTitle(const Checkpoint& checkpoint) {
    const Model& model = *checkpoint.model;
    // Only an index can show that a shard that is gone held nothing that is needed.
    const bool isAllHeld = isIndexed(model) && unheldNames(model, checkpoint.omittedShards).isEmpty();
    if (has(model, Cause::AbsentShard) && !isAllHeld && (!formWholeSet(checkpoint) || model.indexes.empty()))
        return {};
    if (!checkpoint.omittedShards.empty())
        return checkpoint.omittedShards.size() == 1
                   ? msg("Take in %1", checkpoint.omittedShards.front()->shards.front().name)
                   : msg("Take in %1 shards", checkpoint.omittedShards.size());
    if (has(model, Cause::Index) || has(model, Cause::AbsentShard))
        return msg("Rebuild the index");
    return idleIndexOf(model).isEmpty() ? QString() : msg("Drop the old index");
}

void mendFiles(Draft& draft, const Audit& audit) {
    const Checkpoint& checkpoint = *audit.checkpoint;
    Model& model = draft.model;
    const bool renumbers = !checkpoint.omittedShards.empty() || has(model, Cause::AbsentShard);
    const QString idleIndex = idleIndexOf(model);
    model.otherWeights.removeAll(idleIndex);
    for (const ModelPtr& shard : checkpoint.omittedShards)
        draft.steps << msg("take in %1", shard->shards.front().name);
    if (!checkpoint.omittedShards.empty())
        takeIn(model, checkpoint.omittedShards);
    const QStringList unheld = unheldNames(model);
    if (const QStringList needed = maybeNeeded(audit, unheld); !needed.isEmpty())
        draft.questions.push_back(
            {Question::Kind::UnknownRule,
             msg("The index lists weights that no shard holds: %1. If they were lost, a new index only hides that, and "
                 "a loader makes up random ones. Strike them out?",
                 formatList(needed, 3))});
    else if (!unheld.isEmpty())
        draft.notices << msg("The index no longer lists these tensors, which no shard holds: %1.",
                             formatList(unheld, 3));
    rebuildIndexes(model, renumbers);
    draft.steps << (model.indexes.empty() && !idleIndex.isEmpty() ? msg("drop the old index")
                                                                  : msg("rebuild the index"));
}

void forgetMendedLosses(Draft& draft) {
    Model& model = draft.model;
    const auto isCut = [](const TensorPtr& tensor) { return !tensor->whyMissing.isEmpty(); };
    if (std::ranges::none_of(model.tensors, isCut))
        forget(model, Cause::Truncation);
    if (isIndexed(model) && unheldNames(model).isEmpty() &&
        (has(model, Cause::Index) || has(model, Cause::AbsentShard))) {
        rebuildIndexes(model, has(model, Cause::AbsentShard));
        draft.notices << msg("The index is rebuilt.");
    }
}

} // namespace ws
