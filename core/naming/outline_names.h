#pragma once

#include "core/naming/identity.h"

namespace ws {

/// The row of a description's outline that names a tensor.
struct OutlineName {
    const OutlineRow* row = nullptr;
    std::string gguf;    ///< the row's name there, with any number filled in
    bool isGguf = false; ///< the tensor has that name already
};

/// `identity` has its tower, layer and tail. The row is null if there is no outline, or it lacks the name.
OutlineName findInOutline(std::string_view name, const Identity& identity, const ModelFacts& facts);

} // namespace ws
