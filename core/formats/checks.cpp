#include "core/formats/checks.h"

#include "core/formats/repeated_tokens.h"

#include <algorithm>
#include <unordered_set>

namespace ws {
namespace {

using enum Problem::Severity;

uint64_t endOf(const Tensor& tensor) {
    return tensor.dataOrder + tensor.data.bytes;
}

void checkTruncation(Model& model, const InputFile& file, std::vector<Tensor>& tensors) {
    std::vector<Tensor*> cut;
    uint64_t end = 0;
    for (Tensor& tensor : tensors) {
        if (tensor.data.bytes > 0 && endOf(tensor) > file.size()) {
            cut.push_back(&tensor);
            end = std::max(end, endOf(tensor));
        }
    }
    if (cut.empty())
        return;
    const QString reason = msg("%1 is truncated and ends before its data does", file.name());
    const QString text = msg("%1 is truncated: %2 bytes (%3) are missing, so download it again. Incomplete tensors",
                             file.name(), end - file.size(), formatBytes(end - file.size()));
    GroupedMessages messages;
    for (Tensor* tensor : cut) {
        tensor->whyMissing = reason;
        messages.add(text, tensor->name);
    }
    report(model, MissingData, messages, Problem::Cause::Truncation);
}

void checkOverlaps(Model& model, const InputFile& file, const std::vector<Tensor>& tensors) {
    std::vector<const Tensor*> byOffset;
    for (const Tensor& tensor : tensors) {
        if (tensor.data.bytes > 0)
            byOffset.push_back(&tensor);
    }
    std::ranges::stable_sort(byOffset, {}, &Tensor::dataOrder);
    const QString text = msg("In %1 the data of these tensors overlap", file.name());
    GroupedMessages messages;
    const Tensor* furthest = nullptr;
    for (const Tensor* tensor : byOffset) {
        if (furthest && tensor->dataOrder < endOf(*furthest))
            messages.add(text, furthest->name + " and " + tensor->name);
        if (!furthest || endOf(*tensor) > endOf(*furthest))
            furthest = tensor;
    }
    report(model, Damage, messages);
}

void checkDuplicates(Model& model) {
    GroupedMessages messages;
    std::unordered_set<std::string_view> seen(model.tensors.size());
    for (const TensorPtr& tensor : model.tensors) {
        if (!seen.insert(tensor->name).second)
            messages.add(msg("Duplicate tensor names"), tensor->name);
    }
    for (const Shard& shard : model.shards) {
        std::unordered_set<std::string_view> keys;
        for (const auto& entry : shard.metadata.entries) {
            if (!keys.insert(entry.key).second)
                messages.add(msg("Duplicate keys"), entry.key);
        }
    }
    report(model, Damage, messages);
}

void checkTokenId(Model& model, std::string_view key, std::optional<uint64_t> id, uint64_t vocabulary) {
    if (id && *id >= vocabulary && *id != noToken)
        report(model, Warning,
               msg("%1 is %2, outside the vocabulary of %3 tokens.", key, std::to_string(*id), vocabulary));
}

void checkTokenIds(Model& model) {
    if (const Value* tokens = model.metadata().find("tokenizer.ggml.tokens")) {
        for (const auto& [key, value] : model.metadata().entries) {
            if (key.starts_with("tokenizer.ggml.") && key.ends_with("_token_id"))
                checkTokenId(model, key, value->count(), tokens->size());
        }
    }
    if (!model.config)
        return;
    for (const Json section : {model.config->root(), model.config->root()["text_config"]}) {
        const auto vocabulary = section["vocab_size"].count();
        if (!vocabulary)
            continue;
        for (const std::string_view key : {"bos_token_id", "eos_token_id", "pad_token_id"}) {
            checkTokenId(model, key, section[key].count(), *vocabulary);
            for (const Json id : section[key].children())
                checkTokenId(model, key, id.count(), *vocabulary);
        }
    }
}

} // namespace

void report(Model& model, Problem::Severity severity, const QString& text, Problem::Cause cause) {
    model.problems.push_back({severity, text, cause});
}

void report(Model& model, Problem::Severity severity, const GroupedMessages& messages, Problem::Cause cause) {
    for (const QString& text : messages.messages())
        report(model, severity, text, cause);
}

void addFileTensors(Model& model, const FilePtr& file, std::vector<Tensor> tensors) {
    checkTruncation(model, *file, tensors);
    checkOverlaps(model, *file, tensors);
    model.inputs.push_back(file);
    for (Tensor& tensor : tensors) {
        tensor.shard = model.shards.size() - 1;
        model.tensors.push_back(std::make_shared<Tensor>(std::move(tensor)));
    }
}

void checkWholeModel(Model& model) {
    checkDuplicates(model);
    checkTokenIds(model);
    if (const std::vector<RepeatedToken> repeats = repeatedTokens(model.metadata()); !repeats.empty())
        report(model, Warning, repeatedTokensFault(model.metadata(), repeats));
}

} // namespace ws
