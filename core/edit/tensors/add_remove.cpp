#include "core/edit/tensors/add_remove.h"

#include "core/base/grouped_messages.h"
#include "core/edit/cast/voice.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/convert.h"
#include "core/edit/history.h"
#include "core/edit/tensor_edits.h"
#include "core/edit/tensors/rename.h"
#include "core/edit/tensors/selection.h"
#include "core/edit/tensors/shards.h"
#include "core/formats/gguf/original_shape.h"
#include "core/formats/packed/folding.h"
#include "core/model/arithmetic.h"
#include "core/model/scale_sibling.h"

#include <unordered_set>

namespace ws {
namespace {

/// The chosen tensors as a file of `format` would hold them.
Model broughtOver(Model other, const std::vector<Addition>& additions, Format format, QStringList& notices) {
    Conversion conversion;
    for (const Addition& addition : additions)
        conversion.tensors.push_back(addition.source);
    GroupedMessages unpacked;
    // Packed parts mean nothing without their own config.
    for (const size_t position : positionsOf(other, conversion.tensors)) {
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
    if (isDelta(other))
        notices << msg("%1 is a delta, so what is added are differences, not weights.", other.label());
    if (other.format != format && other.format != Format::Npy)
        notices << msg("The values keep the layout that they have in %1. A cast would rearrange them for this format.",
                       other.label());
    return convertModel(other, format, conversion, notices);
}

class Adder {
public:
    Adder(Draft& draft, const Model& other) : m_draft(draft), m_change(msg("added from %1", other.label())) {
        for (const std::vector<TensorPtr>& tensors : {draft.model.tensors, unfolded(draft.model.tensors)}) {
            for (const TensorPtr& tensor : tensors)
                m_names.insert(tensor->name);
        }
    }

    void add(const std::string& name, const TensorData& data) {
        Model& model = m_draft.model;
        if (model.format == Format::Npy)
            fail("An npy file holds only one tensor.");
        if (const QString fault = whyBadName(model, name); !fault.isEmpty())
            fail("Cannot add \"%1\", as %2.", name, fault);
        if (!m_names.insert(name).second)
            fail("%1 already has a tensor named %2. Choose another name, or cast onto it to replace it.", model.label(),
                 name);
        if (const auto added = attempt([&] { appendTensor(model, name, data, m_change); }); !added)
            fail("Cannot add %1, as %2.", name, added.error().message());
    }

private:
    Draft& m_draft;
    QString m_change;
    std::unordered_set<std::string> m_names;
};

/// Makes the config tell a loader to use the new weights as they are.
void tellConfig(Draft& draft, const std::vector<std::string>& names) {
    Model& model = draft.model;
    const ModelFacts facts = factsOf(model);
    if (std::ranges::any_of(names, [&](const std::string& name) { return identify(name, facts).isHead(); }) &&
        untieHead(model, true))
        draft.notices << msg("config.json gets \"tie_word_embeddings\": false, so that loaders use the new head.");
    std::vector<std::string> weights = names;
    std::erase_if(weights, [](const std::string& name) { return !name.ends_with(".weight"); });
    if (!weights.empty() && model.hasPackedWeights())
        draft.notices += exemptFromQuantConfig(model, weights);
}

} // namespace

void removeTensors(Draft& draft, const std::vector<std::string>& patterns) {
    Model& model = draft.model;
    const std::vector<size_t> positions = positionsOf(model, patterns);
    if (positions.empty())
        return;
    if (model.format == Format::Npy)
        fail("An npy file cannot be without its tensor.");
    draft.steps << msg("remove %1", describeTensors(model.tensors[positions.front()]->name, positions.size()));

    const ScaleSiblings scales(model);
    std::unordered_set<TensorPtr> going;
    std::unordered_set<std::string> keys;
    for (const size_t position : positions) {
        const TensorPtr& tensor = model.tensors[position];
        going.insert({tensor, scales.of(*tensor)});
        keys.insert(gguf::originalShapeKey(tensor->name));
        if (tensor->name == deltaMarkerName)
            draft.notices << msg("Without its marker this is no delta any more, and a cast takes it for weights.");
    }
    std::erase_if(model.tensors, [&](const TensorPtr& tensor) { return going.contains(tensor); });
    std::erase_if(model.metadata().entries, [&](const Metadata::Entry& entry) { return keys.contains(entry.key); });
    dropEmptyShards(model);
}

void addTensors(Draft& draft, const Model& other, const std::vector<Addition>& additions) {
    if (additions.empty())
        return;
    other.verifyUnchanged();
    const Model brought = broughtOver(other, additions, draft.model.format, draft.notices);
    const NameIndex positions = indexByName(brought.tensors);
    const ScaleSiblings scales(brought);
    Adder adder(draft, other);
    HistoryEntry history{.operation = "add", .source = other.label()};
    for (const Addition& addition : additions) {
        const auto found = positions.find(addition.source);
        if (found == positions.end())
            fail("%1 has no tensor named exactly %2.", other.label(), addition.source);
        const Tensor& tensor = *brought.tensors[found->second];
        if (scales.isSibling(tensor))
            continue;
        adder.add(addition.name, tensor.data);
        if (const TensorPtr scale = scales.of(tensor))
            adder.add(ScaleSiblings::nameFor(addition.name), scale->data);
        if (const Value* shape = brought.metadata().find(gguf::originalShapeKey(tensor.name)))
            draft.model.metadata().set(gguf::originalShapeKey(addition.name), std::make_shared<Value>(*shape));
        history.tensors.push_back(addition.name);
        history.types.insert(tensor.data.type->name);
    }
    tellConfig(draft, history.tensors);
    appendHistory(draft.model, history);
    std::ranges::copy(other.inputs, std::back_inserter(draft.model.inputs));
    draft.steps << msg("add %1", describeTensors(additions.front().name, history.tensors.size()));
}

} // namespace ws
