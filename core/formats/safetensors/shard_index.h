#pragma once

#include "core/model/model.h"

/// model.safetensors.index.json, which says which shard holds each tensor.
namespace ws::safetensors {

/// Throws unless the file is an index whose shards all lie inside its folder.
JsonPtr readIndex(const InputFile& file);

/// The shards that an index names, sorted, relative to its folder.
QStringList shardsOf(const JsonDocument& index);

/// Reports tensors that the index lists and its shards lack, and the reverse.
void checkIndex(Model& model, const ShardIndex& index);

/// The index for the model as it is now: the old text if that is still true.
std::string indexText(const Model& model, const ShardIndex& index);

} // namespace ws::safetensors
