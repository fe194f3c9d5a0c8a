#pragma once

#include <cstddef>

/// The product of a tall and a wide matrix of a small common rank.
namespace ws {

/// The wide matrix is kept in panels of this many columns, each with all its rows, so that one fits a core's cache.
constexpr size_t panelColumns = 32;

struct ProductBlock {
    const float* tall = nullptr;          ///< `rows` rows of `rank` values
    const float* const* panels = nullptr; ///< the last is padded to its full width
    size_t rows = 0;
    size_t rank = 0;
    size_t firstColumn = 0;
    size_t columns = 0;
    float scale = 1;
};

/// Writes `rows` runs of `columns` values. A value is summed in the same order whichever block it is asked for in.
void multiply(const ProductBlock& block, float* into);

} // namespace ws
