#pragma once

#include "core/model/model.h"

/// Small edits that keep a model consistent with itself.
namespace ws {

/// A tensor with new contents in the same place, marked as changed. Its parts and side tensors go.
TensorPtr withData(const Tensor& tensor, TensorData data, const QString& change);

/// The last shard of the component that a new tensor's name says. Throws a clause if there is none.
size_t shardForNewTensor(const Model& model, const std::string& name);

/// Appends a tensor to that shard.
void appendTensor(Model& model, const std::string& name, TensorData data, const QString& change);

TensorPtr movedToShard(const Tensor& tensor, size_t shard);

/// Moves every tensor into one shard, which has the first one's metadata.
void mergeShards(Model& model);

} // namespace ws
