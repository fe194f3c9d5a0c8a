#include "core/architectures/constraints.h"
#include "core/base/grouped_messages.h"
#include "core/formats/gguf/gguf.h"

#include <array>

namespace ws::gguf {
namespace {

template <typename Subject>
struct Objection {
    bool (*applies)(const Subject&);
    const char* text;
};

using Entry = Metadata::Entry;

bool isBadAlignment(const Entry& entry) {
    if (entry.key != "general.alignment")
        return false;
    const Value& value = *entry.value;
    return value.isArray || value.itemType != ValueType::U32 || !std::has_single_bit(value.count().value_or(0));
}

constexpr std::array<Objection<Entry>, 3> keyObjections{{
    {[](const Entry& entry) { return entry.key.empty(); }, "llama.cpp refuses a key with an empty name"},
    {[](const Entry& entry) { return entry.value->itemType == ValueType::Array; },
     "llama.cpp refuses arrays of arrays"},
    {isBadAlignment, "llama.cpp refuses an alignment that is not a power of two of type UINT32"},
}};

constexpr std::array<Objection<Tensor>, 6> tensorObjections{{
    {[](const Tensor& tensor) { return tensor.name.size() > 63; }, "llama.cpp refuses tensor names over 63 bytes"},
    {[](const Tensor& tensor) { return tensor.data.shape.size() > 4; },
     "llama.cpp refuses tensors of more than four dimensions"},
    {[](const Tensor& tensor) { return tensor.data.elements() == 0 && rowLength(tensor.data.shape) != 0; },
     "llama.cpp crashes on tensors with a dimension of 0"},
    {[](const Tensor& tensor) { return !tensor.data.type->fitsRow(rowLength(tensor.data.shape)); },
     "llama.cpp refuses rows that are not whole blocks; these tensors are kept as opaque bytes"},
    {[](const Tensor& tensor) { return tensor.data.type->kind == TypeKind::Unknown; },
     "These tensors have an unknown type, which llama.cpp may refuse; they are kept as opaque bytes"},
    {[](const Tensor& tensor) { return tensor.data.type->name == "Q2_0"; }, "llama.cpp b9222 and older refuse Q2_0"},
}};

} // namespace

QString whyNotRun(std::string_view name, Type type, bool isHeadTied) {
    if (type->isForActivations())
        return msg("llama.cpp does not run %1 as weights", type->name);
    if (type == types::nvfp4 && isHeadTied && name == "token_embd.weight")
        return msg("llama.cpp does not run NVFP4 embeddings that also serve as the head");
    return {};
}

QStringList llamaCppObjections(const Model& model) {
    GroupedMessages messages;
    for (const Entry& entry : model.metadata().entries) {
        for (const auto& objection : keyObjections) {
            if (objection.applies(entry))
                messages.add(msg(objection.text), entry.key);
        }
    }
    return messages.messages() + llamaCppObjections(model, model.tensors);
}

QStringList llamaCppObjections(const Model& model, const std::vector<TensorPtr>& tensors) {
    GroupedMessages messages;
    const bool isHeadTied = model.metadata().find("tokenizer.ggml.model") && !model.find("output.weight");
    const bool isMeantToRun = isForLlamaCpp(model);
    const std::string_view architecture = model.metadata().string("general.architecture");
    for (const TensorPtr& tensor : tensors) {
        for (const auto& objection : tensorObjections) {
            if (objection.applies(*tensor))
                messages.add(msg(objection.text), tensor->name);
        }
        if (const QString reason = whyNotRun(tensor->name, tensor->data.type, isHeadTied); !reason.isEmpty())
            messages.add(reason, tensor->name);
        if (isMeantToRun && tensor->data.type != types::f32 && tensor->data.type->holdsWeights() &&
            needsF32(architecture, tensor->name, tensor->data.shape))
            messages.add(msg("llama.cpp needs norms, biases and a few small matrices in F32, and will not run a "
                             "model where these are not"),
                         tensor->name);
    }
    return messages.messages();
}

} // namespace ws::gguf
