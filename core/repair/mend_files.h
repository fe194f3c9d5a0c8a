#pragma once

#include "core/audit/audit.h"
#include "core/edit/edit.h"

/// Making a checkpoint's index true of its files.
namespace ws {

/// "Rebuild the index" or "Take in model-mtp.safetensors". Empty if that would mend nothing, or hide that a shard is
/// gone.
QString filesRemedyTitle(const Checkpoint& checkpoint);

/// Takes in the shards that the index omits, and rebuilds it.
void mendFiles(Draft& draft, const Audit& audit);

/// After tensors were restored: ends the problems about shards and data whose tensors are now all there.
void forgetMendedLosses(Draft& draft);

} // namespace ws
