#include "core/edit/tensor_edits.h"

namespace ws {

TensorPtr withData(const Tensor& tensor, TensorData data, const QString& change) {
    auto changed = std::make_shared<Tensor>(tensor);
    changed->data = std::move(data);
    changed->packing = nullptr;
    changed->change = tensor.change.isEmpty() ? change : tensor.change + "; " + change;
    return changed;
}

void appendTensor(Model& model, const std::string& name, TensorData data, const QString& change) {
    for (size_t shard = model.shards.size(); shard-- > 0;) {
        if (name.starts_with(componentPrefix(model.shards[shard].component))) {
            model.tensors.push_back(std::make_shared<Tensor>(
                Tensor{.name = name, .data = std::move(data), .shard = shard, .change = change}));
            return;
        }
    }
    fail("a new tensor needs its component as a prefix, such as \"%1/\"", model.shards.front().component);
}

void mergeShards(Model& model) {
    model.shards = {{.metadata = model.metadata()}};
    model.indexes.clear();
    for (TensorPtr& tensor : model.tensors) {
        auto moved = std::make_shared<Tensor>(*tensor);
        moved->shard = 0;
        moved->dataOrder = largestSize;
        tensor = std::move(moved);
    }
}

bool untieHead(Model& model, bool evenIfUnsaid) {
    constexpr std::string_view key = "tie_word_embeddings";
    const JsonPtr before = model.config;
    if (!before)
        return false;
    for (const bool inText : {false, true}) {
        const Json section = inText ? model.config->root()["text_config"] : model.config->root();
        // Where the key is absent the model class decides, and for many that means tied.
        if (section.isObject() && section[key].boolean().value_or(evenIfUnsaid))
            model.config = JsonDocument::parse(model.config->withMember(section, key, "false"));
    }
    if (model.config == before)
        return false;
    for (Companion& companion : model.companions) {
        if (companion.name == "config.json")
            companion.edited = model.config;
    }
    return true;
}

} // namespace ws
