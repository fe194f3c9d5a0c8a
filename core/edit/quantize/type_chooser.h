#pragma once

#include "core/edit/quantize/quantize.h"

namespace ws {

/// The first half of a plan: fills its rows with their types and reasons, and counts what each rule decides. Faults go
/// into its errors, and the rest of what the user should know into `notices`. `matrix` says which tensors have
/// importance; without it, all or none do.
void chooseTypes(const Model& model, const QuantRecipe& recipe, bool hasImportance, QuantPlan& plan,
                 QStringList& notices, const ImportanceMatrix* matrix = nullptr);

} // namespace ws
