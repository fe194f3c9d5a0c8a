#include "core/edit/tensor_edits.h"

namespace ws {

TensorPtr withData(const Tensor& tensor, TensorData data, const QString& change) {
    auto changed = std::make_shared<Tensor>(tensor);
    changed->data = std::move(data);
    changed->packing = nullptr;
    changed->adaptation = nullptr;
    changed->side = {};
    changed->whyOpaque.clear();
    changed->whyMissing.clear();
    changed->change = tensor.change.isEmpty() ? change : tensor.change + "; " + change;
    return changed;
}

size_t shardForNewTensor(const Model& model, const std::string& name) {
    for (size_t shard = model.shards.size(); shard-- > 0;) {
        if (name.starts_with(componentPrefix(model.shards[shard].component)))
            return shard;
    }
    fail("a new tensor needs its component as a prefix, such as \"%1/\"", model.shards.front().component);
}

void appendTensor(Model& model, const std::string& name, TensorData data, const QString& change) {
    model.tensors.push_back(std::make_shared<Tensor>(
        Tensor{.name = name, .data = std::move(data), .shard = shardForNewTensor(model, name), .change = change}));
}

TensorPtr movedToShard(const Tensor& tensor, size_t shard) {
    return changedWithParts(tensor, [shard](Tensor& moved) {
        moved.shard = shard;
        moved.dataOrder = largestSize;
    });
}

void mergeShards(Model& model) {
    model.shards = {{.metadata = model.metadata()}};
    model.indexes.clear();
    for (TensorPtr& tensor : model.tensors)
        tensor = movedToShard(*tensor, 0);
}

} // namespace ws
