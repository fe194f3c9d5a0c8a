#pragma once

#include "core/edit/cast/cast.h"

namespace ws {

/// The options that a dropped voice starts with. `tensors` are the dragged rows, if any, and `aim` is the tensor that
/// it was dropped on, if any: one tensor goes there, and of several the counterpart is taken. Speak is on where it is
/// possible and the voice is a true head.
CastOptions optionsForDrop(const CastInputs& inputs, std::vector<std::string> tensors, const std::string& aim);

} // namespace ws
