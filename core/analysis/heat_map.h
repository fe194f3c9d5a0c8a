#pragma once

#include "core/analysis/tiles.h"

namespace ws {

/// A tensor seen as a stack of matrices. A vector is one row.
struct MatrixStack {
    uint64_t slices = 1;
    uint64_t rows = 1;
    uint64_t columns = 1;

    static MatrixStack of(const Shape& shape);

    bool operator==(const MatrixStack&) const = default;

    uint64_t indexOf(uint64_t slice, uint64_t row, uint64_t column) const {
        return (slice * rows + row) * columns + column;
    }
};

/// A rectangle in one matrix of a stack.
struct Region {
    uint64_t slice = 0;
    uint64_t row = 0;
    uint64_t column = 0;
    uint64_t rows = 0;
    uint64_t columns = 0;

    bool operator==(const Region&) const = default;
};

/// A region shrunk to a picture. A cell holds the largest magnitude under it, so that one outlier among millions still
/// shows. NaN ranks above infinity.
struct HeatMap {
    Region region;
    bool isSample = false;
    size_t width = 0;
    size_t height = 0;
    std::vector<float> cells; ///< row by row

    /// The values under a cell.
    Region under(size_t cell) const;

    /// The first cell of the highest rank.
    size_t peak() const;
};

/// The map is at most `width` by `height`, and has no more cells than values.
HeatMap mapMagnitudes(const TensorData& data, const Region& region, size_t width, size_t height, Extent extent,
                      const Job& job);

/// The row-major index of a value of the largest magnitude in a region that is not empty.
uint64_t indexOfLargest(const TensorData& data, Region region, const Job& job);

} // namespace ws
