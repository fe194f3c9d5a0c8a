#include "core/runner/runnable.h"

#include "core/analysis/pending.h"
#include "core/architectures/constraints.h"
#include "core/converter/converter.h"
#include "core/edit/tensors/selection.h"

#include <bit>

namespace ws {

QString whyNotRunnable(const Model& model) {
    const Metadata& keys = model.metadata();
    if (model.adapter || keys.string("general.type") == "adapter")
        return msg("%1 is an adapter. Cast it onto its base, and use the result.", model.label());
    if (model.format != Format::Gguf)
        return whyNotConvertible(model);
    if (!isForLlamaCpp(model) || isProjectorFile(model) || !keys.find("tokenizer.ggml.tokens"))
        return msg("%1 is not a whole language model with a tokenizer, so llama.cpp cannot read a text with it.",
                   model.label());
    const Value* isCausal = keys.find(std::string(keys.string("general.architecture")) + ".attention.causal");
    if (isCausal && isCausal->bytes == std::string(1, '\0'))
        return msg("%1 is an encoder, which does not predict the next token.", model.label());
    return whyIncomplete(model);
}

Edit runnableForm(const ModelPtr& model) {
    if (const QString refusal = whyNotRunnable(*model); !refusal.isEmpty())
        throw Error(refusal);
    if (model->format == Format::Gguf)
        return {model};
    return convertToGguf(*model, {.withProjector = false});
}

bool isOnDisk(const Model& model) {
    return !hasPendingChanges(model) && !model.bigEndian && std::ranges::all_of(model.inputs, &InputFile::isInPlace);
}

uint64_t roomForCopy(const Model& model) {
    return isOnDisk(model) ? 0 : fileSizesOf(model).total;
}

uint64_t vocabularySizeOf(const Model& model) {
    const Value* tokens = model.metadata().find("tokenizer.ggml.tokens");
    return tokens ? tokens->size() : 0;
}

uint32_t contextFor(const Model& model, uint32_t wanted) {
    const Metadata& keys = model.metadata();
    const uint64_t trained =
        keys.count(std::string(keys.string("general.architecture")) + ".context_length").value_or(0);
    return std::bit_floor(trained < 16 ? wanted : static_cast<uint32_t>(std::min<uint64_t>(trained, wanted)));
}

} // namespace ws
