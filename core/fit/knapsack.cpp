#include "core/fit/knapsack.h"

#include <algorithm>
#include <limits>
#include <optional>

namespace ws::knapsack {
namespace {

double savingPerByte(const Option& from, const Option& to) {
    return (from.cost - to.cost) / static_cast<double>(to.bytes - from.bytes);
}

/// The steps along each item's lower convex hull, the best first. Their costs are negative.
std::vector<Option> upgradesOf(const std::vector<Item>& items) {
    std::vector<Option> upgrades;
    for (const Item& item : items) {
        Item hull;
        for (const Option& option : item) {
            if (!hull.empty() && (option.cost >= hull.back().cost || option.bytes == hull.back().bytes))
                continue;
            while (hull.size() > 1 && savingPerByte(hull.back(), option) >= savingPerByte(hull.end()[-2], hull.back()))
                hull.pop_back();
            hull.push_back(option);
        }
        for (size_t index = 1; index < hull.size(); ++index)
            upgrades.push_back({hull[index].bytes - hull[index - 1].bytes, hull[index].cost - hull[index - 1].cost});
    }
    std::ranges::stable_sort(upgrades, {},
                             [](const Option& step) { return step.cost / static_cast<double>(step.bytes); });
    return upgrades;
}

/// What a byte is worth at the margin of a budget of `spare` bytes over the smallest choice.
double priceOfByte(const std::vector<Item>& items, uint64_t spare) {
    for (const Option& step : upgradesOf(items)) {
        if (step.bytes > spare)
            return -step.cost / static_cast<double>(step.bytes);
        spare -= step.bytes;
    }
    return 0;
}

constexpr double unreached = std::numeric_limits<double>::infinity();

/// The best choice so far among those of about one size.
struct State {
    uint64_t extra = 0;       ///< over the smallest choice, exactly
    double score = unreached; ///< the cost, plus the price of those bytes
};

struct Origin {
    uint16_t state = 0;
    uint8_t option = 0;
};

} // namespace

Option totalOf(const std::vector<Item>& items, const Choice& choice) {
    Option total;
    for (size_t index = 0; index < items.size(); ++index) {
        total.bytes += items[index][choice[index]].bytes;
        total.cost += items[index][choice[index]].cost;
    }
    return total;
}

// Taking the best upgrades in turn goes wrong where one item is a large part of the budget, as embeddings are. So this
// keeps the best choice for each of many sizes. Within one size the price of a byte decides, which makes it as exact
// for many small items as for a few large ones.
Choice solve(const std::vector<Item>& items, uint64_t least, uint64_t most) {
    Choice choice(items.size());
    const uint64_t smallest = totalOf(items, choice).bytes;
    if (most <= smallest)
        return choice;
    uint64_t widest = 0;
    for (const Item& item : items)
        widest += item.back().bytes - item.front().bytes;
    const uint64_t spare = std::min(most - smallest, widest);
    const double price = priceOfByte(items, spare);
    int shift = 0;
    while (spare >> shift >= 1024)
        ++shift;
    const size_t sizes = (spare >> shift) + 1;

    std::vector<State> states(sizes);
    states.front().score = 0;
    std::vector<Origin> origins(items.size() * sizes);
    for (size_t index = 0; index < items.size(); ++index) {
        std::vector<State> next(sizes);
        for (size_t option = 0; option < items[index].size(); ++option) {
            const uint64_t bytes = items[index][option].bytes - items[index].front().bytes;
            const double score = items[index][option].cost + price * static_cast<double>(bytes);
            for (size_t from = 0; from < sizes; ++from) {
                const State reached{states[from].extra + bytes, states[from].score + score};
                if (const size_t to = reached.extra >> shift;
                    reached.extra <= spare && reached.score < next[to].score) {
                    next[to] = reached;
                    origins[index * sizes + to] = {static_cast<uint16_t>(from), static_cast<uint8_t>(option)};
                }
            }
        }
        states = std::move(next);
    }

    const auto rank = [&](const State& state) {
        const bool isWanted = state.score != unreached && smallest + state.extra >= least;
        return std::pair(!isWanted, state.score - price * static_cast<double>(state.extra));
    };
    auto state = static_cast<size_t>(std::ranges::min_element(states, {}, rank) - states.begin());
    for (size_t index = items.size(); index-- > 0;) {
        choice[index] = origins[index * sizes + state].option;
        state = origins[index * sizes + state].state;
    }
    return choice;
}

std::vector<Option> frontier(const std::vector<Item>& items) {
    std::vector<Option> totals{totalOf(items, Choice(items.size()))};
    for (const Option& step : upgradesOf(items))
        totals.push_back({totals.back().bytes + step.bytes, std::max(totals.back().cost + step.cost, 0.0)});
    return totals;
}

} // namespace ws::knapsack
