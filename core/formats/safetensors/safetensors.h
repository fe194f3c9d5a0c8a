#pragma once

#include "core/formats/file_image.h"
#include "core/model/model.h"

/// One safetensors file.
namespace ws::safetensors {

/// Adds the file to `model` as the shard `shard`, whose metadata it fills.
void readShard(Model& model, const FilePtr& file, Shard shard);

/// Whether a tensor can have this name in a header.
bool canHoldName(std::string_view name);

/// The header lists the tensors in the order given; their data keeps its old order.
FileImage layOut(const Shard& shard, const std::vector<TensorPtr>& tensors);

} // namespace ws::safetensors
