#pragma once

#include "core/model/model.h"

namespace ws {

/// The part of keyRisks() that is about the settings in a folder's JSON files.
QStringList configRisks(const Model& before, const Model& after);

} // namespace ws
