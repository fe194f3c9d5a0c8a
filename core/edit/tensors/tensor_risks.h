#pragma once

#include "core/model/model.h"

/// What an edit has done to the tensors that could keep the result from loading, or from meaning the same.
namespace ws {

/// Names that a loader would miss, or would not expect.
QStringList nameRisks(const Model& before, const Model& after);

/// Types, shapes and scales.
QStringList tensorRisks(const Model& before, const Model& after);

} // namespace ws
