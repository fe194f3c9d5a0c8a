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

/// Running sums that are added up in the same order at every vector width, so that all widths round alike.
struct Stripes {
    static constexpr size_t count = 16;
    std::array<FloatVector, count / lanes> parts;

    HWY_INLINE Stripes() { parts.fill(all(0)); }

    HWY_INLINE float total() const {
        std::array<float, count> sums;
        for (size_t part = 0; part < parts.size(); ++part)
            storeLanes(parts[part], &sums[part * lanes]);
        std::array<float, 4> quarters;
        for (size_t i = 0; i < 4; ++i)
            quarters[i] = (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]);
        return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    }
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
        Stripes sums;
        Stripes weights;
        for (size_t first = 0; first < Size; first += Stripes::count) {
            for (size_t part = 0; part < Stripes::count / lanes; ++part) {
                const size_t i = first + part * lanes;
                const FloatVector magnitude = hn::Abs(loadLanes(m_values + i));
                const FloatVector weight = hn::IfThenZeroElse(magnitude < all(threshold), loadLanes(&m_weights[i]));
                sums.parts[part] += weight * magnitude;
                weights.parts[part] += weight;
            }
        }
        const float sum = sums.total();
        const float mean = sum / weights.total();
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
