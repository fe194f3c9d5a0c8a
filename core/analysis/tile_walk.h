#pragma once

#include "core/analysis/tiles.h"
#include "core/base/checked.h"

namespace ws {

/// Calls `compute(item, tile)` for every tile of items with these numbers of values, and gives the sum of each item's
/// results, or why it could not be read. One loop over all of them keeps every core busy among small tensors too.
template <typename Compute, typename Sum = std::invoke_result_t<Compute, size_t, Tile>>
std::vector<Result<Sum>> sumOverTiles(const std::vector<uint64_t>& sizes, const Job& job, const Compute& compute) {
    // A step reads on through its part of a file, so that the system sees the pattern and reads ahead.
    constexpr uint64_t valuesPerStep = 1 << 23;
    constexpr uint64_t valuesPerTile = 1 << 16;
    std::vector<size_t> starts{0};
    for (const uint64_t size : sizes) {
        starts.push_back(starts.back() + divideRoundingUp(size, valuesPerStep));
        job.progress->total += size;
    }
    std::vector<Result<Sum>> sums(sizes.size());
    const auto sumOf = [&](size_t item, uint64_t begin, uint64_t end) {
        Sum sum;
        for (uint64_t first = begin; first < end; first += valuesPerTile) {
            job.throwIfStopped();
            sum.add(compute(item, Tile{first, std::min(valuesPerTile, end - first)}));
        }
        return sum;
    };
    reduceInOrder(
        starts.back(), job,
        [&](size_t step) {
            const size_t item = std::ranges::upper_bound(starts, step) - starts.begin() - 1;
            const uint64_t begin = (step - starts[item]) * valuesPerStep;
            const uint64_t end = std::min(sizes[item], begin + valuesPerStep);
            Result<Sum> sum = attempt([&] { return sumOf(item, begin, end); });
            job.throwIfStopped();
            job.progress->done += end - begin;
            return std::pair(item, std::move(sum));
        },
        [&](const std::pair<size_t, Result<Sum>>& part) {
            if (Result<Sum>& sum = sums[part.first]; sum && part.second)
                sum->add(*part.second);
            else if (sum)
                sum = part.second;
        });
    return sums;
}

} // namespace ws
