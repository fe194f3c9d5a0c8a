#pragma once

#include "core/edit/quantize/quantize.h"

namespace ws {

/// The first half of a plan: fills its rows with their types and reasons, and counts what each rule decides. Faults go
/// into its errors, and the rest of what the user should know into `notices`.
void chooseTypes(const Model& model, const QuantRecipe& recipe, bool hasImportance, QuantPlan& plan,
                 QStringList& notices);

} // namespace ws
