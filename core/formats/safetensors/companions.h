#pragma once

#include "core/model/model.h"

namespace ws::safetensors {

/// The files that loaders read beside a model's weights: its configs, tokenizer, chat template and processors.
const QStringList& describingNames();

/// Finds the files that travel with a folder's weights, and reads its config. Other weights are only named: an export
/// that carried them along would offer loaders an unedited copy of the model.
void readCompanions(Model& model);

/// Notes these files as no part of the model, in place of any earlier such note.
void noteOtherWeights(Model& model, const QStringList& names);

} // namespace ws::safetensors
