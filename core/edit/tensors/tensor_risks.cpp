#include "core/edit/tensors/tensor_risks.h"

#include "core/architectures/constraints.h"
#include "core/architectures/settings.h"
#include "core/base/grouped_messages.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/side_data.h"
#include "core/formats/packed/folding.h"
#include "core/naming/tying.h"
#include "core/tokenizer/token_keys.h"

namespace ws {
namespace {

/// Finds the tensor that another model has under the same name.
class Namesakes {
public:
    explicit Namesakes(const std::vector<TensorPtr>& tensors) : m_tensors(tensors), m_names(indexByName(tensors)) {}

    const Tensor* of(const Tensor& tensor) const {
        const auto found = m_names.find(tensor.name);
        return found == m_names.end() ? nullptr : m_tensors[found->second].get();
    }

private:
    const std::vector<TensorPtr>& m_tensors;
    NameIndex m_names;
};

void addLost(const Model& before, const Model& after, GroupedMessages& risks) {
    const Namesakes kept(after.tensors);
    const bool isMeantToRun = isForLlamaCpp(after);
    for (const TensorPtr& tensor : before.tensors) {
        if (kept.of(*tensor))
            continue;
        if (isMeantToRun && tensor->name == "output.weight")
            risks.add(msg("llama.cpp will use the embeddings as the head, or refuse the model, without"), tensor->name);
        else if (isMeantToRun)
            risks.add(msg("llama.cpp refuses a model that lacks a tensor it needs, and these are gone"), tensor->name);
        else if (after.config)
            risks.add(msg("A loader fills a missing weight with noise, or refuses the model, and these are gone"),
                      tensor->name);
    }
}

void addUnexpected(const Model& before, const Model& after, GroupedMessages& risks) {
    const Namesakes old(before.tensors);
    const std::string_view architecture = after.metadata().string("general.architecture");
    for (const TensorPtr& tensor : after.tensors) {
        const Answer isTaken = tensor->name == "output.weight" ? takesOwnHead(architecture) : Answer::No;
        if (old.of(*tensor) || isTaken == Answer::Yes)
            continue;
        risks.add(isTaken == Answer::No
                      ? msg("llama.cpp refuses a model with a tensor that it does not expect, and these are new")
                      : msg("It is not known whether llama.cpp takes a head of its own in a %1 model", architecture),
                  tensor->name);
    }
}

void addScales(const Model& before, const Model& after, GroupedMessages& risks) {
    const Namesakes olds(before.tensors);
    const gguf::ScaleRules rules(before);
    const bool isMeantToRun = isForLlamaCpp(after);
    for (const TensorPtr& tensor : after.tensors) {
        const Tensor* old = olds.of(*tensor);
        if (old && old->side.scale && !tensor->side.scale && old->data.source == tensor->data.source)
            risks.add(msg("Without their scales, these weights have other values"), tensor->name);
        const bool gainsInputScale = tensor->side.inputScale && !(old && old->side.inputScale);
        if (isMeantToRun && (tensor->side.scale || gainsInputScale) &&
            !rules.takesScale(tensor->name, tensor->data.type))
            risks.add(
                msg("llama.cpp is not known to apply a scale to these, and may refuse the model or run it wrongly"),
                tensor->name);
    }
}

/// The number of tokens that a loader expects, or 0.
uint64_t declaredTokens(const Model& model) {
    if (const Value* tokens = model.metadata().find(keys::tokens))
        return tokens->size();
    return model.config ? textModelField(model.config->root(), "vocab_size").count().value_or(0) : 0;
}

bool followsVocabulary(Shape shape, const Shape& now, const Model& before, const Model& after) {
    if (shape.empty() || shape.front() != declaredTokens(before))
        return false;
    shape.front() = declaredTokens(after);
    return shape == now;
}

void addMisshapen(const Model& before, const Model& after, GroupedMessages& risks) {
    const Namesakes olds(before.tensors);
    bool hasNewTensors = false;
    for (const TensorPtr& tensor : after.tensors) {
        const Tensor* old = olds.of(*tensor);
        hasNewTensors = hasNewTensors || !old;
        if (old && old->data.shape != tensor->data.shape &&
            !followsVocabulary(old->data.shape, tensor->data.shape, before, after))
            risks.add(msg("A loader refuses tensors of the wrong shape, and these have another one now"), tensor->name);
    }
    const Tying tying = hasNewTensors ? tyingOf(after) : Tying();
    if (!tying.head || !tying.embeddings)
        return;
    const Tensor& head = *after.tensors[*tying.head];
    if (const Shape& shape = after.tensors[*tying.embeddings]->data.shape; !olds.of(head) && head.data.shape != shape)
        risks.add(msg("A loader refuses a head whose shape is not that of the embeddings, %1", formatShape(shape)),
                  head.name);
}

/// The stored tensors whose name, type or shape is new.
std::vector<TensorPtr> changedRecords(const Model& before, const Model& after) {
    const std::vector<TensorPtr> stored = unfolded(before.tensors);
    const Namesakes olds(stored);
    std::vector<TensorPtr> changed = unfolded(after.tensors);
    std::erase_if(changed, [&](const TensorPtr& tensor) {
        const Tensor* old = olds.of(*tensor);
        return old && old->data.type == tensor->data.type && old->data.shape == tensor->data.shape;
    });
    return changed;
}

} // namespace

QStringList nameRisks(const Model& before, const Model& after) {
    if (before.tensors == after.tensors)
        return {};
    GroupedMessages risks;
    addLost(before, after, risks);
    if (isForLlamaCpp(after))
        addUnexpected(before, after, risks);
    return risks.messages();
}

QStringList tensorRisks(const Model& before, const Model& after) {
    if (before.tensors == after.tensors)
        return {};
    GroupedMessages risks;
    if (after.format == Format::Gguf)
        addScales(before, after, risks);
    if (isForLlamaCpp(after) || after.config)
        addMisshapen(before, after, risks);
    if (!isForLlamaCpp(after))
        return risks.messages();
    const std::vector<TensorPtr> changed = changedRecords(before, after);
    for (const TensorPtr& tensor : changed) {
        if (const Type type = tensor->data.type; type == types::f64 || !type->holdsWeights())
            risks.add(msg("llama.cpp crashes on weights in %1", type->name), tensor->name);
    }
    return risks.messages() + gguf::llamaCppObjections(after, changed);
}

} // namespace ws
