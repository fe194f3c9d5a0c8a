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

} // namespace ws
