#pragma once

#include "core/edit/cast/cast.h"

namespace ws {

/// The end of a plan, where it has put plain weights into a quantized checkpoint: unpacks what must go with them, and
/// tells the config and the user. `result` still has each of `target`'s tensors at its position.
void followUnpacking(const Model& target, Model& result, const std::vector<std::string>& addedWeights,
                     const CastOptions& options, CastPlan& plan);

} // namespace ws
