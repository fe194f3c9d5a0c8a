#pragma once

#include "core/model/model.h"

/// GGUF models in one file or several.
namespace ws::gguf {

/// Reads the file, and with it every other part if it is one of a split model.
Model open(const Folder& folder, const FilePtr& file);

/// Whether the name is that of a second or later part.
bool isLaterShardName(const QString& fileName);

/// Makes the `split.*` keys agree with the model's shards and tensors.
void updateSplitKeys(Model& model);

/// Gives each shard the `split.*` keys for its place, or takes them from a model of one.
void numberShards(Model& model);

void removeSplitKeys(Metadata& metadata);

} // namespace ws::gguf
