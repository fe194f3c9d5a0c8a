#include "ui/charts/grid_choice.h"

#include <ranges>

namespace ws {

void fillGridChoice(QComboBox& choice, const std::vector<LayerGrid>& grids) {
    constexpr size_t mostListed = 100;
    const QSignalBlocker quiet(choice);
    const QString chosen = choice.currentText();
    choice.clear();
    for (const LayerGrid& grid : grids | std::views::take(mostListed))
        choice.addItem(grid.title);
    choice.setCurrentText(chosen);
    choice.setVisible(grids.size() > 1);
}

std::optional<int> gridHolding(const std::vector<LayerGrid>& grids, size_t tensor) {
    const auto holdsIt = [tensor](const LayerGrid& grid) {
        return std::ranges::any_of(
            grid.cells, [tensor](const auto& cell) { return std::ranges::count(cell.second.tensors, tensor) > 0; });
    };
    const auto found = std::ranges::find_if(grids, holdsIt);
    return found == grids.end() ? std::nullopt : std::optional(static_cast<int>(found - grids.begin()));
}

} // namespace ws
