#pragma once

#include "core/edit/edit.h"

namespace ws {

/// With their NVFP4 scales and original shapes. A shard that is left empty goes too.
void removeTensors(Draft& draft, const std::vector<std::string>& patterns);

struct Addition {
    std::string source; ///< its name in the other model
    std::string name;
};

/// Adds tensors of `other` as they are stored, or decoded where the draft's format lacks their type.
void addTensors(Draft& draft, const Model& other, const std::vector<Addition>& additions);

} // namespace ws
