#pragma once

#include "core/model/model.h"

namespace ws {

/// Why the tensors of `after` may keep it from loading, in whole sentences. What was wrong `before` is not repeated.
QStringList tensorRisks(const Model& before, const Model& after);

} // namespace ws
