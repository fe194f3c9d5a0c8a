#pragma once

#include "core/analysis/tiles.h"

namespace ws {

/// Calls `compute(item, tile)` for every tile of items with these numbers of values, and `merge(item, result)` in
/// order. One loop over all of them keeps every core busy among small tensors too.
template <typename Compute, typename Merge>
void walkTiles(const std::vector<uint64_t>& sizes, const Job& job, const Compute& compute, const Merge& merge) {
    std::vector<size_t> starts{0};
    for (const uint64_t size : sizes) {
        starts.push_back(starts.back() + Tiling(size, Extent::Whole).size());
        job.progress->total += size;
    }
    reduceInOrder(
        starts.back(), job,
        [&](size_t index) {
            const size_t item = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
            const Tile tile = Tiling(sizes[item], Extent::Whole)[index - starts[item]];
            auto result = compute(item, tile);
            job.progress->done += tile.count;
            return std::pair(item, std::move(result));
        },
        [&](const auto& entry) { merge(entry.first, entry.second); });
}

} // namespace ws
