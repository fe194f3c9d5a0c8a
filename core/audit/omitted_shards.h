#pragma once

#include "core/audit/checkpoint.h"

/// Weight files in a model's folder that a stale index has cut off from it.
namespace ws {

/// The safetensors files beside the checkpoint that hold nothing but tensors that it lacks, each as a model of one
/// shard with its weights unfolded. Other variants, other formats and adapters are not among them, and neither are
/// files that contradict each other.
std::vector<ModelPtr> findOmittedShards(const Checkpoint& checkpoint);

/// The name of an index that lies beside the model's only file and lists others, or nothing.
QString idleIndexOf(const Model& model);

} // namespace ws
