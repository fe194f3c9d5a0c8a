#pragma once

#include "core/model/model.h"

namespace ws {

/// The weights that an edit has set at odds with the quantization config, such as one that was renamed out of its
/// ignore list.
QStringList quantConfigRisks(const Model& before, const Model& after);

} // namespace ws
