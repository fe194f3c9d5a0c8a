#include "core/model/shape.h"

#include "core/base/checked.h"

#include <algorithm>

namespace ws {

uint64_t elementCount(const Shape& shape) {
    // The other dimensions of an empty tensor are checked too, so that every partial product is safe.
    uint64_t count = 1;
    for (const uint64_t dimension : shape)
        count = checkedMultiply(count, std::max<uint64_t>(dimension, 1));
    return std::ranges::count(shape, 0U) > 0 ? 0 : count;
}

Shape squeezed(Shape shape) {
    std::erase(shape, 1U);
    return shape;
}

Shape mirrored(Shape shape) {
    if (shape.size() >= 2)
        std::swap(shape[shape.size() - 2], shape.back());
    return shape;
}

QString formatShape(const Shape& shape) {
    QStringList dimensions;
    for (const uint64_t dimension : shape)
        dimensions << QString::number(dimension);
    return shape.empty() ? msg("scalar") : dimensions.join(" × ");
}

} // namespace ws
