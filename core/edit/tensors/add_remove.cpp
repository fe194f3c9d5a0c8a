#include "core/edit/tensors/add_remove.h"

#include "core/analysis/caveats.h"
#include "core/base/grouped_messages.h"
#include "core/edit/cast/voice.h"
#include "core/edit/convert.h"
#include "core/edit/encode/replace_weights.h"
#include "core/edit/history.h"
#include "core/edit/tensor_edits.h"
#include "core/edit/tensors/rename.h"
#include "core/edit/tensors/selection.h"
#include "core/edit/tensors/shards.h"
#include "core/edit/untying.h"
#include "core/formats/packed/folding.h"
#include "core/model/arithmetic.h"

#include <unordered_set>

namespace ws {
namespace {

/// The chosen tensors as a file of `format` would hold them.
Model broughtOver(Model other, const std::vector<Addition>& additions, Draft& draft) {
    const Format format = draft.model.format;
    QStringList& notices = draft.notices;
    Conversion conversion{.makesVoice = true};
    for (const Addition& addition : additions)
        conversion.tensors.push_back(addition.source);
    GroupedMessages unpacked;
    // Packed parts mean nothing without their own config.
    for (const size_t position : selectTensors(other, conversion.tensors)) {
        TensorPtr& tensor = other.tensors[position];
        // numpy's default type, on which llama.cpp crashes.
        if (tensor->data.type == types::f64 && other.format == Format::Npy && format == Format::Gguf) {
            notices << msg("%1 is F64, and is added as F32.", other.label());
            tensor = withData(*tensor, encoded(tensor->data, types::f32), {});
        }
        if (!tensor->packing)
            continue;
        if (const QString reason = tensor->whyUnusable(); !reason.isEmpty())
            fail("%1 cannot be added, as %2.", tensor->name, reason);
        unpacked.add(msg("Decoded to BF16, as Weightsmith does not write packed weights"), tensor->name);
        tensor = withData(*tensor, encoded(tensor->data, types::bf16), {});
    }
    notices += unpacked.messages();
    if (isDelta(other) && !isDelta(draft.model))
        notices << msg("%1 is a delta, so what is added are differences, not weights.", other.label());
    if (!isDelta(other) && isDelta(draft.model))
        draft.questions.push_back({Question::Kind::UnknownRule,
                                   msg("%1 is a delta, so a cast will add these tensors to a model's weights, though "
                                       "%2 is not marked as holding differences. Add them anyway?",
                                       draft.model.label(), other.label())});
    if (other.format != format && other.format != Format::Npy)
        notices << msg("The values keep the layout that they have in %1. A cast would rearrange them for this format.",
                       other.label());

    const Edit converted = convertModel(other, format, conversion);
    notices += converted.notices;
    std::ranges::copy(converted.questions, std::back_inserter(draft.questions));
    return *converted.result;
}

/// The names that a model has, as tensors and as parts of them.
class TakenNames {
public:
    explicit TakenNames(const Model& model) : m_model(model) {
        for (const std::vector<TensorPtr>& tensors : {model.tensors, unfolded(model.tensors)}) {
            for (const TensorPtr& tensor : tensors)
                m_names.insert(tensor->name);
        }
    }

    /// Throws if a new tensor cannot have the name.
    void take(const std::string& name) {
        if (m_model.format == Format::Npy)
            fail("An npy file holds only one tensor.");
        if (const QString fault = whyBadName(m_model, name); !fault.isEmpty())
            fail("Cannot add \"%1\", as %2.", name, fault);
        if (!m_names.insert(name).second)
            fail("%1 already has a tensor named %2. Choose another name, or cast onto it to replace it.",
                 m_model.label(), name);
        if (const auto shard = attempt([&] { return shardForNewTensor(m_model, name); }); !shard)
            fail("Cannot add %1, as %2.", name, shard.error().message());
    }

private:
    const Model& m_model;
    std::unordered_set<std::string> m_names;
};

NewWeight addedCopyOf(const TensorPtr& tensor, const std::string& name, const QString& change, TakenNames& names) {
    names.take(name);
    NewWeight weight{.name = name, .encoded = {tensor->data}, .change = change, .copiedFrom = tensor};
    if (tensor->side.scale) {
        names.take(gguf::scaleNameFor(name));
        weight.encoded.scale = tensor->side.scale->data;
    }
    if (tensor->side.inputScale)
        names.take(gguf::inputScaleNameFor(name));
    return weight;
}

void askAboutCaveatsOfAdded(Draft& draft, const Model& brought, const std::vector<NewWeight>& weights) {
    const Caveats theirs(brought);
    const Caveats ours(draft.model);
    GroupedMessages doubts;
    for (const NewWeight& weight : weights) {
        for (const QString& caveat :
             {theirs.of(*weight.copiedFrom), ours.of({.name = weight.name, .data = weight.encoded.data})}) {
            if (!caveat.isEmpty())
                doubts.add(caveat, weight.name);
        }
    }
    for (const QString& doubt : doubts.messages())
        draft.questions.push_back({Question::Kind::UnknownRule, msg("%1 Add them as they are?", doubt)});
}

} // namespace

void removeTensors(Draft& draft, const std::vector<std::string>& patterns) {
    Model& model = draft.model;
    const std::vector<size_t> positions = selectTensors(model, patterns);
    if (positions.empty())
        return;
    if (model.format == Format::Npy)
        fail("An npy file cannot be without its tensor.");
    draft.steps << msg("remove %1", describeTensors(model.tensors[positions.front()]->name, positions.size()));

    std::unordered_set<TensorPtr> going;

    for (const size_t position : positions) {
        const TensorPtr& tensor = model.tensors[position];
        going.insert(tensor);
        if (tensor->name == deltaMarkerName)
            draft.notices << msg("Without its marker this is no delta any more, and a cast takes it for weights.");
    }
    std::erase_if(model.tensors, [&](const TensorPtr& tensor) { return going.contains(tensor); });
    dropEmptyShards(model);
}

void addTensors(Draft& draft, const Model& other, const std::vector<Addition>& additions) {
    if (additions.empty())
        return;
    other.verifyUnchanged();
    const Model brought = broughtOver(other, additions, draft);
    const NameIndex positions = indexByName(brought.tensors);
    const std::vector<TensorPtr> stored = unfolded(brought.tensors);
    const NameIndex storedNames = indexByName(stored);
    TakenNames names(draft.model);
    std::vector<NewWeight> weights;
    HistoryEntry history{.operation = "add", .source = other.label()};
    for (const Addition& addition : additions) {
        const auto found = positions.find(addition.source);
        if (found == positions.end() && storedNames.contains(addition.source))
            continue; // a side tensor, which comes with its weight
        if (found == positions.end())
            fail("%1 has no tensor named exactly %2.", other.label(), addition.source);
        const TensorPtr& tensor = brought.tensors[found->second];
        weights.push_back(addedCopyOf(tensor, addition.name, msg("added from %1", other.label()), names));
        history.tensors.push_back(addition.name);
        history.types.insert(tensor->data.type->name);
    }
    askAboutCaveatsOfAdded(draft, brought, weights);
    const Tying tying = tyingOf(draft.model);
    replaceWeights(draft, weights);
    if (!tying.head || !tying.embeddings)
        untieIfBothAreStored(draft, tying);
    appendHistory(draft.model, history);
    std::ranges::copy(other.inputs, std::back_inserter(draft.model.inputs));
    draft.steps << msg("add %1", describeTensors(additions.front().name, history.tensors.size()));
}

} // namespace ws
