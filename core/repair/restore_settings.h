#pragma once

#include "core/audit/checkpoint.h"
#include "core/edit/edit.h"

namespace ws {

/// After a family's tensors were restored: takes from the reference the settings and files that declare the family,
/// where the draft has lost them too. A checkpoint that was saved as its language model alone becomes the whole model
/// again.
void restoreSettings(Draft& draft, const Checkpoint& reference, Family family);

} // namespace ws
