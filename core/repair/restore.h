#pragma once

#include "core/audit/audit.h"
#include "core/edit/edit.h"

/// Putting the reference's tensors in the place of those that were lost, changed or quantized.
namespace ws {

/// The towers, what else lies outside the language model, MTP, the head, and of the routers their biases. The rest is
/// what a tune or a quantization is meant to change.
bool isRestorable(Family family);

/// A clause, or nothing if restore() has something to restore.
QString whyNotRestored(const Audit& audit, Family family);

/// Reads no weights: an export takes them from the reference. The config, the index and the ignore list follow. Returns
/// how many tensors it restored.
size_t restore(Draft& draft, const Audit& audit, Family family);

} // namespace ws
