#pragma once

#include "core/formats/file_image.h"
#include "core/model/model.h"

#include <unordered_set>

/// One safetensors file.
namespace ws::safetensors {

/// Adds the file to `model` as the shard `shard`, whose metadata it fills.
void readShard(Model& model, const FilePtr& file, Shard shard);

/// Marks the weights that are stored packed or scaled, and their scales, as opaque. They may be in different shards.
void markPackedWeights(Model& model);

/// Adds the rest of each packed or scaled weight that `chosen` has a part of.
void addPackedSiblings(const Model& model, std::unordered_set<TensorPtr>& chosen);

/// A tensor's name inside its file, without the component that tells it apart in the model.
std::string_view storedName(const Tensor& tensor, std::string_view component);

/// The header lists the tensors in the order given; their data keeps its old order.
FileImage layOut(const Shard& shard, const std::vector<TensorPtr>& tensors);

} // namespace ws::safetensors
