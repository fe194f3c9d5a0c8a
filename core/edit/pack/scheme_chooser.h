#pragma once

#include "core/edit/pack/guards.h"
#include "core/edit/quantize/quantize.h"

namespace ws {

/// Fills in the plan's rows, matches and errors, and returns notices. A row that is to be packed gets `wanted` and
/// `type`; any other has no `type` yet. `units` are the sets of tensors that a loader takes in one scheme.
QStringList chooseSchemes(const Model& model, const QuantRecipe& recipe, const std::vector<Guard>& guards,
                          const std::vector<std::vector<size_t>>& units, const ExpertStacks& stacks, QuantPlan& plan);

/// The weights that vLLM joins, and the experts of each layer.
std::vector<std::vector<size_t>> unitsOf(const Model& model);

/// The module that holds the tensor with the other experts of its layer, or nothing.
std::string_view expertsHolderOf(std::string_view name);

} // namespace ws
