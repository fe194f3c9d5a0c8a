#pragma once

#include "core/model/model.h"

namespace ws::safetensors {

/// Finds the files that travel with a folder's weights, and reads its config. Other weights are only named: an export
/// that carried them along would offer loaders an unedited copy of the model.
void readCompanions(Model& model);

} // namespace ws::safetensors
