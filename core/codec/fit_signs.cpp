// Types that keep little more than each value's sign. The best scale is the mean magnitude of the values that are kept.

#include "core/codec/blocks.h"
#include "core/codec/fit.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/fit_signs.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

struct Kept {
    float mean = 0;
    float gain = 0; ///< how much less squared error there is than with all zeros
};

template <size_t Size>
class Block {
public:
    HWY_INLINE Block(Weights batch, size_t block) : m_values(batch.values + block * Size) {
        const float* importance = batch.importance ? batch.importance + block * Size : nullptr;
        const FloatVector inverse = inverseOrZero(all(importance ? largestMagnitude<Size>(importance) : 1));
        for (size_t i = 0; i < Size; i += lanes)
            storeLanes(importance ? hn::MulAdd(loadLanes(importance + i), inverse, all(1e-6F)) : all(1), &m_weights[i]);
    }

    HWY_INLINE Kept keepingFrom(float threshold) const {
        std::array sums{all(0), all(0)};
        std::array weights{all(0), all(0)};
        for (size_t i = 0; i < Size; i += 2 * lanes) {
            for (size_t which = 0; which < 2; ++which) {
                const FloatVector magnitude = hn::Abs(loadLanes(m_values + i + which * lanes));
                const FloatVector weight =
                    hn::IfThenZeroElse(magnitude < all(threshold), loadLanes(&m_weights[i + which * lanes]));
                sums[which] += weight * magnitude;
                weights[which] += weight;
            }
        }
        const float sum = sumOfLanes(sums[0] + sums[1]);
        const float mean = sum / sumOfLanes(weights[0] + weights[1]);
        return {mean, mean * sum};
    }

private:
    const float* m_values;
    std::array<float, Size> m_weights;
};

void ternary(Weights batch, fit::Numbers& numbers) {
    constexpr size_t size = 256;
    for (size_t index = 0; index < fit::batchSize / size; ++index) {
        const float* values = batch.values + index * size;
        const Block<size> block(batch, index);
        // The first start is exact for weights that were trained as ternary, and the second suits all others.
        const Kept fromTop = block.keepingFrom(largestMagnitude<size>(values) / 2);
        const Kept fromMean = block.keepingFrom(0.75F * block.keepingFrom(0).mean);
        const Kept better = fromMean.gain > fromTop.gain ? fromMean : fromTop;
        const float scale = nearestHalf(block.keepingFrom(better.mean / 2).mean);
        numbers.scaleUnits[index] = scale;
        const FloatVector inverse = inverseOrZero(all(scale));
        for (size_t i = 0; i < size; i += lanes) {
            const FloatVector level = rounded(clamped(loadLanes(values + i) * inverse, all(-1), all(1)));
            storeCodes(level + all(1), &numbers.codes[index * size + i]);
        }
    }
}

void binary(Weights batch, fit::Numbers& numbers) {
    constexpr size_t size = 128;
    for (size_t index = 0; index < fit::batchSize / size; ++index)
        numbers.scaleUnits[index] = nearestHalf(Block<size>(batch, index).keepingFrom(0).mean);
    for (size_t i = 0; i < fit::batchSize; i += lanes)
        storeCodes(hn::IfThenZeroElse(loadLanes(batch.values + i) < all(0), all(1)), &numbers.codes[i]);
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(ternary);
HWY_EXPORT(binary);

void fit::ternary(Weights batch, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(ternary)(batch, numbers);
}

void fit::binary(Weights batch, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(binary)(batch, numbers);
}

} // namespace ws
#endif
