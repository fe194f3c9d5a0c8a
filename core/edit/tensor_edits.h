#pragma once

#include "core/model/model.h"

/// Small edits that keep a model consistent with itself.
namespace ws {

/// A tensor with new contents in the same place, marked as changed.
TensorPtr withData(const Tensor& tensor, TensorData data, const QString& change);

/// Appends a tensor to the last shard of the component that its name says. Throws a clause if there is none.
void appendTensor(Model& model, const std::string& name, TensorData data, const QString& change);

/// Moves every tensor into one shard, which has the first one's metadata.
void mergeShards(Model& model);

/// Clears `tie_word_embeddings` in the config, and changes no other byte of it. False if there is nothing to clear.
bool untieHead(Model& model, bool evenIfUnsaid);

} // namespace ws
