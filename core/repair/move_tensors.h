#pragma once

#include "core/audit/audit.h"
#include "core/edit/edit.h"

namespace ws {

/// Gives a family's misplaced tensors the names that the audit has found for them. Returns how many.
size_t moveTensors(Draft& draft, const Audit& audit, Family family);

/// Renames tensors, and their modules wherever the quantization config names one in full. It adds no step.
void moveWithQuantConfig(Draft& draft, const std::vector<Move>& moves);

} // namespace ws
