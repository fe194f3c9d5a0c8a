#pragma once

#include <cstdint>
#include <vector>

/// Choosing one option for each item, so that the sum of their costs is least and their bytes fit a budget.
namespace ws::knapsack {

struct Option {
    uint64_t bytes = 0;
    double cost = 0;
};

/// An item's options, the smallest first.
using Item = std::vector<Option>;

/// The position of the option of each item.
using Choice = std::vector<uint8_t>;

Option totalOf(const std::vector<Item>& items, const Choice& choice);

/// The cheapest choice of at most `most` bytes, and of at least `least` if there is such a one. With too small a budget
/// it is the smallest.
Choice solve(const std::vector<Item>& items, uint64_t least, uint64_t most);

/// The totals from the smallest choice to the cheapest, taking at each step the upgrade that saves most for its bytes.
std::vector<Option> frontier(const std::vector<Item>& items);

} // namespace ws::knapsack
