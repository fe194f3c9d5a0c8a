#pragma once

#include "core/analysis/inventory.h"

#include <QComboBox>

namespace ws {

/// Lists a model's layer grids. The choice stays if it is still among them, and with only one the box is hidden.
void fillGridChoice(QComboBox& choice, const std::vector<LayerGrid>& grids);

/// The position of the grid that has a cell for the tensor.
std::optional<int> gridHolding(const std::vector<LayerGrid>& grids, size_t tensor);

} // namespace ws
