#include "core/edit/tensors/tensor_risks.h"

#include "core/architectures/constraints.h"
#include "core/base/grouped_messages.h"
#include "core/formats/gguf/gguf.h"
#include "core/model/scale_sibling.h"
#include "core/naming/identity.h"

namespace ws {
namespace {

bool runsInLlamaCpp(const Model& model) {
    const Metadata& keys = model.metadata();
    const std::string_view architecture = keys.string("general.architecture");
    return model.format == Format::Gguf && !keys.find(originKey) &&
           (architecture == "clip" || (!architecture.empty() && keys.find("tokenizer.ggml.model")));
}

bool takesAddedHead(const Model& model) {
    return takesOwnHead(factsOf(model).architecture) != Answer::No;
}

void addLost(const Model& before, const Model& after, GroupedMessages& risks) {
    const NameIndex names = indexByName(after.tensors);
    const ScaleSiblings scales(before);
    const bool runs = runsInLlamaCpp(after);
    for (const TensorPtr& tensor : before.tensors) {
        const TensorPtr scale = scales.of(*tensor);
        const auto kept = names.find(tensor->name);
        if (kept != names.end() && scale && !names.contains(scale->name) &&
            after.tensors[kept->second]->data.source == tensor->data.source)
            risks.add(msg("Without their scales, these NVFP4 weights have other values"), tensor->name);
        if (kept != names.end() || scales.isSibling(*tensor))
            continue;
        if (runs && tensor->name == "output.weight")
            risks.add(msg("llama.cpp will use the embeddings as the head, or refuse the model, without"), tensor->name);
        else if (runs)
            risks.add(msg("llama.cpp refuses a model that lacks a tensor it needs, and these are gone"), tensor->name);
        else if (after.config)
            risks.add(msg("A loader fills a missing weight with noise, or refuses the model, and these are gone"),
                      tensor->name);
    }
}

void addUnexpected(const Model& before, const Model& after, GroupedMessages& risks) {
    const NameIndex names = indexByName(before.tensors);
    const ScaleSiblings scales(after);
    for (const TensorPtr& tensor : after.tensors) {
        const auto old = names.find(tensor->name);
        const Type was = old == names.end() ? nullptr : before.tensors[old->second]->data.type;
        const Type type = tensor->data.type;
        if (!was && !scales.isSibling(*tensor) && !(tensor->name == "output.weight" && takesAddedHead(after)))
            risks.add(msg("llama.cpp refuses a model with a tensor that it does not expect, and these are new"),
                      tensor->name);
        else if (type != was && (type == types::f64 || !type->holdsWeights()))
            risks.add(msg("llama.cpp crashes on weights in %1", type->name), tensor->name);
        else if (was == types::f32 && type != types::f32 && tensor->data.shape.size() < 2)
            risks.add(msg("llama.cpp needs norms and biases in F32, and these would not be"), tensor->name);
    }
}

void addMisshapen(const Model& before, const Model& after, GroupedMessages& risks) {
    const NameIndex names = indexByName(before.tensors);
    const ModelFacts facts = factsOf(after);
    for (const TensorPtr& tensor : after.tensors) {
        if (const auto old = names.find(tensor->name); old != names.end()) {
            if (before.tensors[old->second]->data.shape != tensor->data.shape)
                risks.add(msg("A loader refuses tensors of the wrong shape, and these have another one now"),
                          tensor->name);
        } else if (identify(tensor->name, facts).isHead()) {
            const auto embeddings = std::ranges::find_if(after.tensors, [&](const TensorPtr& other) {
                return identify(other->name, facts).isTokenEmbeddings();
            });
            if (embeddings != after.tensors.end() && (*embeddings)->data.shape != tensor->data.shape)
                risks.add(msg("A loader refuses a head whose shape is not that of the embeddings, %1",
                              formatShape((*embeddings)->data.shape)),
                          tensor->name);
        }
    }
}

QStringList newObjections(const Model& before, const Model& after) {
    Model withOldTensors = after;
    withOldTensors.tensors = before.tensors;
    const QStringList old = gguf::llamaCppObjections(withOldTensors);
    QStringList objections = gguf::llamaCppObjections(after);
    objections.removeIf([&](const QString& objection) { return old.contains(objection); });
    return objections;
}

} // namespace

QStringList tensorRisks(const Model& before, const Model& after) {
    if (before.tensors == after.tensors)
        return {};
    GroupedMessages risks;
    addLost(before, after, risks);
    if (runsInLlamaCpp(after) || after.config)
        addMisshapen(before, after, risks);
    if (!runsInLlamaCpp(after))
        return risks.messages();
    addUnexpected(before, after, risks);
    return risks.messages() + newObjections(before, after);
}

} // namespace ws
