#pragma once

#include "core/audit/reference_check.h"

namespace ws {

/// Whether a name is that of a tensor that loaders compute for themselves, or that only a quantization has.
bool isExempt(std::string_view name);

/// The tensors that only the reference has, and that the checkpoint ought to. Reads no weights.
std::vector<ReferenceCheck::Lost> listLost(const Checkpoint& checkpoint, const Checkpoint& reference,
                                           const Pairing& pairing);

} // namespace ws
