#pragma once

#include "core/model/model.h"

namespace ws {

/// A fingerprint of a GGUF's settings and of all its weights, whatever its name and its shards. It reads the whole
/// model as the running job, unless the cache remembers the answer for the same unchanged files.
std::string printOfModel(const Model& model);

} // namespace ws
