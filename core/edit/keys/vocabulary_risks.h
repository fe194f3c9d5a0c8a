#pragma once

#include "core/model/model.h"

namespace ws {

/// The part of keyRisks() that is about a GGUF's tokens, their number and their ids.
QStringList vocabularyRisks(const Model& before, const Model& after);

} // namespace ws
