#pragma once

#include "core/audit/audit.h"
#include "core/edit/edit.h"

/// Whether a reference's tensors are fit to be put into a checkpoint.
namespace ws {

/// Throws a clause if the family cannot come from that reference, as it is another model.
void verifyKinship(const Checkpoint& checkpoint, const Checkpoint& reference, Family family);

/// Whether the tensor differs from the reference's as training would make it, and not as damage would.
bool hasOwnValues(const Audit& audit, size_t position);

/// Asks where the checkpoint seems to have moved on from the reference. `overwrites` if tensors with values of their
/// own are to be replaced.
void weighSource(Draft& draft, const Audit& audit, Family family, bool overwrites);

/// Throws if one of a local reference's tensors holds NaN or infinity. An audit would only find the copy identical.
void verifyFinite(const Model& reference, std::vector<TensorPtr> tensors);

} // namespace ws
