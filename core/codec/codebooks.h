#pragma once

#include "core/codec/bit_fields.h"
#include "core/codec/iq_grids.h"

/// The short vectors that the codes of IQ1, IQ2 and IQ3 name.
namespace ws {

/// Expands a grid's packed level indices into the vectors that they stand for.
template <size_t Width, size_t Bits, size_t Points, size_t Levels>
constexpr auto gridOf(const std::array<uint16_t, Points>& packed, const std::array<int8_t, Levels>& levels) {
    std::array<std::array<int8_t, Width>, Points> grid{};
    for (size_t point = 0; point < Points; ++point) {
        for (size_t i = 0; i < Width; ++i)
            grid[point][i] = levels[bitField(packed[point], i, Bits)];
    }
    return grid;
}

constexpr auto iq1Grid = gridOf<8, 2>(grids::iq1sPoints, grids::iq1sLevels);
constexpr auto iq2XxsGrid = gridOf<8, 2>(grids::iq2xxsPoints, grids::iq2xxsLevels);
constexpr auto iq2XsGrid = gridOf<8, 2>(grids::iq2xsPoints, grids::iq2xsLevels);
constexpr auto iq2SGrid = gridOf<8, 2>(grids::iq2sPoints, grids::iq2sLevels);
constexpr auto iq3XxsGrid = gridOf<4, 3>(grids::iq3xxsPoints, grids::iq3xxsLevels);
constexpr auto iq3SGrid = gridOf<4, 3>(grids::iq3sPoints, grids::iq3sLevels);

} // namespace ws
