#include "core/codec/matrix_product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/matrix_product.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

/// Two vectors of sums for each row fill twelve registers, which leaves AVX2 enough for the operands.
constexpr size_t mostRows = 6;

template <size_t Rows>
HWY_INLINE void multiplyPanel(const ProductBlock& block, const float* tall, const float* panel, float* into,
                              size_t stride) {
    const size_t rank = block.rank;
    const FloatVector scale = all(block.scale);
    for (size_t column = 0; column < panelColumns; column += 2 * lanes) {
        std::array<FloatVector, 2 * Rows> sums;
        sums.fill(all(0));
        for (size_t step = 0; step < rank; ++step) {
            const FloatVector left = loadLanes(panel + step * panelColumns + column);
            const FloatVector right = loadLanes(panel + step * panelColumns + column + lanes);
            for (size_t row = 0; row < Rows; ++row) {
                const FloatVector factor = all(tall[row * rank + step]);
                sums[2 * row] = hn::MulAdd(factor, left, sums[2 * row]);
                sums[2 * row + 1] = hn::MulAdd(factor, right, sums[2 * row + 1]);
            }
        }
        for (size_t row = 0; row < Rows; ++row) {
            storeLanes(sums[2 * row] * scale, into + row * stride + column);
            storeLanes(sums[2 * row + 1] * scale, into + row * stride + column + lanes);
        }
    }
}

/// Takes groups of `Rows` rows from `row` on while there are enough, and returns the first row that is left.
template <size_t Rows>
HWY_INLINE size_t multiplyRows(const ProductBlock& block, size_t row, size_t panelStart, float* into) {
    const float* panel = block.panels[panelStart / panelColumns];
    const size_t first = std::max(panelStart, block.firstColumn);
    const size_t count = std::min(panelStart + panelColumns, block.firstColumn + block.columns) - first;
    for (; row + Rows <= block.rows; row += Rows) {
        const float* tall = block.tall + row * block.rank;
        float* place = into + row * block.columns + (first - block.firstColumn);
        if (count == panelColumns) {
            multiplyPanel<Rows>(block, tall, panel, place, block.columns);
            continue;
        }
        std::array<float, Rows * panelColumns> whole;
        multiplyPanel<Rows>(block, tall, panel, whole.data(), panelColumns);
        for (size_t each = 0; each < Rows; ++each)
            std::copy_n(&whole[each * panelColumns + first - panelStart], count, place + each * block.columns);
    }
    return row;
}

void multiplyBlock(const ProductBlock& block, float* into) {
    const size_t end = block.firstColumn + block.columns;
    for (size_t start = block.firstColumn / panelColumns * panelColumns; start < end; start += panelColumns) {
        size_t row = multiplyRows<mostRows>(block, 0, start, into);
        row = multiplyRows<2>(block, row, start, into);
        multiplyRows<1>(block, row, start, into);
    }
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(multiplyBlock);

void multiply(const ProductBlock& block, float* into) {
    HWY_DYNAMIC_DISPATCH(multiplyBlock)(block, into);
}

} // namespace ws
#endif
