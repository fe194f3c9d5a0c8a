#pragma once

#include "core/model/model.h"

namespace ws {

/// Reads the headers of a model: a file, any one shard, an index, a folder or a Hugging Face cache entry. Damage
/// that leaves the tensors listable goes into Model::problems; anything worse throws.
Model openModel(const QString& path);

} // namespace ws
