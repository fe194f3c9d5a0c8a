// Each trial rounds a sub-block to codes and fits a line through them by weighted least squares. The best line then
// sets the block's units, and the scale and offset codes on either side of it are tried for real.

#include "core/codec/blocks.h"
#include "core/codec/fit.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/fit_affine.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

using fit::Numbers;

struct CodeSums {
    FloatVector codes;
    FloatVector squares;
    FloatVector products;

    HWY_INLINE void add(FloatVector code, FloatVector value, FloatVector weight) {
        const FloatVector weighted = weight * code;
        codes += weighted;
        squares = hn::MulAdd(weighted, code, squares);
        products = hn::MulAdd(weighted, value, products);
    }
};

/// One sub-block for each lane, with its values moved into 0..1.
template <size_t Size>
class Search {
public:
    HWY_INLINE void load(const fit::Affine& type, Weights batch, size_t first) {
        m_data.load(batch.values + first);
        m_data.weigh(batch.importance ? batch.importance + first : nullptr);
        // Offset codes have no sign, so the lowest level cannot lie above zero.
        m_low = type.topScaleCode > 0 ? hn::Min(m_data.low, all(0)) : m_data.low;
        m_range = hn::Max(m_data.high - m_low, hn::MulAdd(m_data.magnitude(), all(1e-6F), all(negligible)));
        const FloatVector inverse = all(1) / m_range;
        m_highestStart = type.topScaleCode > 0 ? hn::Neg(m_low) * inverse : all(1);
        m_top = all(type.topCode);

        std::array<FloatVector, 2> weights{all(0), all(0)};
        std::array<FloatVector, 2> sums{all(0), all(0)};
        for (size_t i = 0; i < Size; ++i) {
            m_data.values[i] = (m_data.values[i] - m_low) * inverse;
            weights[i % 2] += m_data.weights[i];
            sums[i % 2] = hn::MulAdd(m_data.weights[i], m_data.values[i], sums[i % 2]);
        }
        m_perWeight = all(1) / (weights[0] + weights[1]);
        m_mean = (sums[0] + sums[1]) * m_perWeight;
    }

    HWY_INLINE FloatVector meanImportance() const { return m_data.meanImportance; }

    HWY_INLINE void fitLine(float topCode, std::span<const fit::Overhang> trials, float* scales, float* offsets) {
        Cheapest<3> best;
        // Two trials at a time hide the latency of the sums.
        for (size_t trial = 0; trial < trials.size(); trial += 2) {
            const fit::Overhang one = trials[trial];
            const fit::Overhang two = trials[trial + 1];
            const FloatVector oneSteps = all(topCode + one.below + one.above);
            const FloatVector twoSteps = all(topCode + two.below + two.above);
            CodeSums oneSums{all(0), all(0), all(0)};
            CodeSums twoSums = oneSums;
            for (size_t i = 0; i < Size; ++i) {
                const FloatVector value = m_data.values[i];
                oneSums.add(codeAt(hn::MulAdd(value, oneSteps, all(-one.below))), value, m_data.weights[i]);
                twoSums.add(codeAt(hn::MulAdd(value, twoSteps, all(-two.below))), value, m_data.weights[i]);
            }
            offerLine(oneSums, best);
            offerLine(twoSums, best);
        }
        const auto [step, start, meanCode] = best.choice;
        m_scale = step * m_range;
        m_offset = hn::Neg(hn::MulAdd(start, m_range, m_low));
        m_meanCode = meanCode;
        storeLanes(m_scale, scales);
        storeLanes(m_offset, offsets);
    }

    HWY_INLINE void chooseCodes(FloatVector scaleUnit, FloatVector offsetUnit, FloatVector topScaleCode,
                                float* scaleCodes, float* offsetCodes) const {
        const FloatVector scaleBelow = hn::Floor(m_scale * inverseOrZero(scaleUnit));
        const FloatVector perOffsetUnit = inverseOrZero(offsetUnit);
        Cheapest<2> best;
        for (const float up : {0.0F, 1.0F}) {
            const FloatVector scaleCode = clamped(scaleBelow + all(up), all(0), topScaleCode);
            const FloatVector scale = scaleCode * scaleUnit;
            // With another scale, the best line still passes through the mean.
            const FloatVector offsetBelow =
                hn::Floor(hn::MulAdd(scale - m_scale, m_meanCode, m_offset) * perOffsetUnit);
            const FloatVector one = clamped(offsetBelow, all(0), topScaleCode);
            const FloatVector two = clamped(offsetBelow + all(1), all(0), topScaleCode);
            const auto [oneError, twoError] = errorsOf(scale, one * offsetUnit, two * offsetUnit);
            best.offer(oneError, {scaleCode, one});
            best.offer(twoError, {scaleCode, two});
        }
        storeLanes(best.choice[0], scaleCodes);
        storeLanes(best.choice[1], offsetCodes);
    }

private:
    HWY_INLINE FloatVector codeAt(FloatVector position) const { return rounded(clamped(position, all(0), m_top)); }

    HWY_INLINE void offerLine(const CodeSums& sums, Cheapest<3>& best) const {
        const FloatVector code = sums.codes * m_perWeight;
        const FloatVector square = sums.squares * m_perWeight;
        const FloatVector product = sums.products * m_perWeight;
        const FloatVector variance = hn::NegMulAdd(code, code, square);
        const FloatVector freeStep = hn::NegMulAdd(code, m_mean, product) / hn::Max(variance, all(1e-12F));
        const FloatVector freeStart = hn::NegMulAdd(freeStep, code, m_mean);
        // Where the codes hardly vary, their variance is rounding noise, and the line starts at the lowest value.
        const auto varies = variance > square * all(1e-5F);
        const FloatVector start = hn::IfThenElseZero(varies, hn::Min(freeStart, m_highestStart));
        const FloatVector step = hn::NegMulAdd(start, code, product) / hn::Max(square, all(1e-12F));
        const FloatVector cost = hn::NegMulAdd(step * step, square, start * (start - m_mean - m_mean));
        best.offer(cost, {step, start, code});
    }

    HWY_INLINE std::array<FloatVector, 2> errorsOf(FloatVector scale, FloatVector oneOffset,
                                                   FloatVector twoOffset) const {
        const FloatVector step = hn::Max(scale, m_range * all(1e-6F));
        const FloatVector inverse = all(1) / step;
        const FloatVector steps = m_range * inverse;
        const std::array shifts{(m_low + oneOffset) * inverse, (m_low + twoOffset) * inverse};
        std::array<FloatVector, 2> errors{all(0), all(0)};
        for (size_t i = 0; i < Size; ++i) {
            for (size_t which = 0; which < 2; ++which) {
                const FloatVector position = hn::MulAdd(m_data.values[i], steps, shifts[which]);
                const FloatVector miss = position - codeAt(position);
                errors[which] = hn::MulAdd(miss * m_data.weights[i], miss, errors[which]);
            }
        }
        return {errors[0] * step * step, errors[1] * step * step};
    }

    SubBlocks<Size> m_data;
    FloatVector m_low;
    FloatVector m_range;
    FloatVector m_highestStart;
    FloatVector m_top;
    FloatVector m_perWeight;
    FloatVector m_mean;
    FloatVector m_scale;
    FloatVector m_offset;
    FloatVector m_meanCode;
};

/// Sets each block's unit from the largest of `wanted`, and returns the unit of each sub-block.
HWY_INLINE Numbers::PerSubBlock setUnits(const fit::Affine& type, const Numbers::PerSubBlock& wanted,
                                         const float* importance, Numbers::PerSubBlock& units) {
    const size_t subBlocks = type.blockSize / type.subBlockSize;
    Numbers::PerSubBlock spread;
    for (size_t block = 0; block < fit::batchSize / type.blockSize; ++block) {
        float largest = 0;
        for (size_t sub = 0; sub < subBlocks; ++sub)
            largest = std::max(largest, wanted[block * subBlocks + sub]);
        units[block] = subBlocks == 1 ? nearestHalf(wanted[block]) : unitFor(largest, type.topScaleCode);
        if (importance && subBlocks > 1) {
            units[block] = refined(units[block], {&wanted[block * subBlocks], subBlocks},
                                   importance + block * subBlocks, {0, type.topScaleCode});
        }
        std::fill_n(&spread[block * subBlocks], subBlocks, units[block]);
    }
    return spread;
}

template <size_t Size>
void fitSubBlocks(const fit::Affine& type, Weights batch, Numbers& numbers) {
    constexpr size_t count = fit::batchSize / Size;
    std::array<Search<Size>, count / lanes> searches;
    Numbers::PerSubBlock scales;
    Numbers::PerSubBlock offsets;
    Numbers::PerSubBlock importance;
    for (size_t sub = 0; sub < count; sub += lanes) {
        searches[sub / lanes].load(type, batch, sub * Size);
        searches[sub / lanes].fitLine(type.topCode, type.trials.of(batch), &scales[sub], &offsets[sub]);
        if (batch.importance)
            storeLanes(searches[sub / lanes].meanImportance(), &importance[sub]);
    }
    scales = setUnits(type, scales, batch.importance ? importance.data() : nullptr, numbers.scaleUnits);
    offsets = setUnits(type, offsets, nullptr, numbers.offsetUnits);

    for (size_t sub = 0; sub < count; sub += lanes) {
        FloatVector scale = loadLanes(&scales[sub]);
        FloatVector offset = loadLanes(&offsets[sub]);
        if (type.topScaleCode > 0) {
            searches[sub / lanes].chooseCodes(scale, offset, all(type.topScaleCode), &numbers.scaleCodes[sub],
                                              &numbers.offsetCodes[sub]);
            scale *= loadLanes(&numbers.scaleCodes[sub]);
            offset *= loadLanes(&numbers.offsetCodes[sub]);
        }
        storeLanes(inverseOrZero(scale), &scales[sub]);
        storeLanes(offset, &offsets[sub]);
    }
    const FloatVector top = all(type.topCode);
    for (size_t sub = 0; sub < count; ++sub) {
        for (size_t i = sub * Size; i < (sub + 1) * Size; i += lanes) {
            const FloatVector position = (loadLanes(batch.values + i) + all(offsets[sub])) * all(scales[sub]);
            storeCodes(clamped(position, all(0), top), &numbers.codes[i]);
        }
    }
}

void affine(const fit::Affine& type, Weights batch, Numbers& numbers) {
    (type.subBlockSize == 16 ? fitSubBlocks<16> : fitSubBlocks<32>)(type, batch, numbers);
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(affine);

void fit::affine(const Affine& type, Weights batch, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(affine)(type, batch, numbers);
    redoConstantBlocks(type, batch.values, numbers);
}

} // namespace ws
#endif
