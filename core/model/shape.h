#pragma once

#include <QString>

#include <cstdint>
#include <vector>

namespace ws {

/// Row-major in every format: the last dimension varies fastest.
using Shape = std::vector<uint64_t>;

/// Throws when the product overflows.
uint64_t elementCount(const Shape& shape);

inline uint64_t rowLength(const Shape& shape) {
    return shape.empty() ? 1 : shape.back();
}

/// The shape without its dimensions of 1.
Shape squeezed(Shape shape);

/// The shape with its last two dimensions exchanged.
Shape mirrored(Shape shape);

/// "4096 × 2816"
QString formatShape(const Shape& shape);

} // namespace ws
