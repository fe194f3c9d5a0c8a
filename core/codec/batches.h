#pragma once

#include "core/codec/fit.h"

#include <algorithm>

namespace ws {

/// Calls `encode(batch, firstBlock, blockCount)` for each batch of blocks of `Size` values. Zeros fill up the last.
template <size_t Size, typename Encode>
void forEachBatch(Weights rest, size_t blockCount, Encode encode) {
    constexpr size_t blocksInBatch = fit::batchSize / Size;
    std::array<float, fit::batchSize> lastValues;
    std::array<float, fit::batchSize> lastImportance;
    for (size_t first = 0; first < blockCount; first += blocksInBatch) {
        const size_t count = std::min(blocksInBatch, blockCount - first);
        const auto whole = [&](const float* from, std::array<float, fit::batchSize>& padded) -> const float* {
            if (!from || count == blocksInBatch)
                return from ? from + first * Size : nullptr;
            std::fill(std::copy_n(from + first * Size, count * Size, padded.begin()), padded.end(), 0.0F);
            return padded.data();
        };
        encode(Weights{whole(rest.values, lastValues), whole(rest.importance, lastImportance)}, first, count);
    }
}

} // namespace ws
