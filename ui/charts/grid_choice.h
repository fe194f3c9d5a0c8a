#pragma once

#include "core/analysis/inventory.h"

#include <QComboBox>

namespace ws {

/// Lists a model's layer grids. The choice stays if it is still among them, and with only one the box is hidden.
void fillGridChoice(QComboBox& choice, const std::vector<LayerGrid>& grids);

} // namespace ws
