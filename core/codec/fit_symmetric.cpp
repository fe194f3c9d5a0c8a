// Each trial rounds a sub-block to levels and fits their scale by weighted least squares. The best scales then set the
// block's unit, and the scale codes around each are tried for real.

#include "core/codec/blocks.h"
#include "core/codec/fit.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/fit_symmetric.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

using fit::Numbers;

class IntegerLevels {
public:
    static constexpr float nudge = 0.05F; ///< about a twentieth of the gap between the outer levels

    HWY_INLINE explicit IntegerLevels(const fit::Symmetric& type)
        : m_lowest(all(type.lowestLevel)), m_highest(all(-type.lowestLevel - 1)) {}

    HWY_INLINE FloatVector nearest(FloatVector position) const {
        return rounded(clamped(position, m_lowest, m_highest));
    }

    HWY_INLINE FloatVector codeAt(FloatVector position) const { return nearest(position) - m_lowest; }

    /// Of the level of largest magnitude to its neighbour.
    HWY_INLINE FloatVector outerRatio() const { return m_lowest / (m_lowest + all(1)); }

private:
    FloatVector m_lowest;
    FloatVector m_highest;
};

class Iq4Levels {
public:
    static constexpr float nudge = 1;

    HWY_INLINE explicit Iq4Levels(const fit::Symmetric& /*type*/) {}

    /// Nearly: a polynomial fitted to the midpoints between levels gives the code, and errs only where it hardly
    /// matters.
    static HWY_INLINE FloatVector nearest(FloatVector position) {
        constexpr std::array coefficients{8.46852e-11F,  3.22745e-11F, -2.75523e-06F,
                                          -4.75784e-06F, 8.52123e-02F, 7.88744e+00F};
        const FloatVector inside = clamped(position, all(iq4Levels.front()), all(iq4Levels.back()));
        FloatVector code = all(coefficients[0]);
        for (size_t i = 1; i < coefficients.size(); ++i)
            code = hn::MulAdd(code, inside, all(coefficients[i]));
        return lookUp(iq4Levels, hn::BitCast(Words(), code + all(roundingBias)));
    }

    static HWY_INLINE FloatVector codeAt(FloatVector position) {
        FloatVector code = all(0);
        for (size_t i = 1; i < iq4Levels.size(); ++i)
            code += hn::IfThenElseZero(position > all(0.5F * (iq4Levels[i - 1] + iq4Levels[i])), all(1));
        return code;
    }

    static HWY_INLINE FloatVector outerRatio() { return all(iq4Levels[0]) / all(iq4Levels[1]); }
};

/// One sub-block for each lane, divided by its value of largest magnitude.
template <size_t Size, typename Levels>
class Search {
public:
    HWY_INLINE void load(const fit::Symmetric& type, Weights batch, size_t first) {
        m_data.load(batch.values + first);
        m_data.weigh(batch.importance ? batch.importance + first : nullptr, type.emphasis);
        m_extreme = hn::CopySignToAbs(hn::Max(m_data.magnitude(), all(negligible)), m_data.high + m_data.low);
        const FloatVector inverse = all(1) / m_extreme;
        for (FloatVector& value : m_data.values)
            value *= inverse;
    }

    HWY_INLINE FloatVector meanImportance() const { return m_data.meanImportance; }

    HWY_INLINE FloatVector fitScale(const Levels levels, std::span<const float> reaches, bool refines) const {
        Cheapest<1> best;
        for (size_t trial = 0; trial < reaches.size(); trial += 2)
            tryReaches(levels, {all(reaches[trial]), all(reaches[trial + 1])}, best);
        if (refines) {
            const FloatVector reach = inverseOrZero(best.choice[0]);
            const FloatVector nudge = all(Levels::nudge);
            tryReaches(levels, {reach - nudge, reach + nudge}, best);
        }
        return best.choice[0] * m_extreme;
    }

    HWY_INLINE FloatVector chooseCode(const Levels levels, const fit::Symmetric& type, FloatVector scale,
                                      FloatVector unit, bool refines) const {
        const FloatVector wanted = scale * inverseOrZero(unit);
        Cheapest<1> best;
        for (int away = 0; 2 * away < type.scaleCodeTrials; ++away)
            tryCodes(levels, type, unit, wanted, away, best);
        // Values that are nearly alike fit the next level inwards as well, where a scale code may come closer.
        if (refines)
            tryCodes(levels, type, unit, wanted * levels.outerRatio(), 0, best);
        return best.choice[0];
    }

private:
    /// Tries the scale codes that lie `away` steps outside the two around `wanted`.
    HWY_INLINE void tryCodes(const Levels levels, const fit::Symmetric& type, FloatVector unit, FloatVector wanted,
                             int away, Cheapest<1>& best) const {
        const FloatVector lowest = all(type.lowestScaleCode);
        const FloatVector highest = all(-type.lowestScaleCode - 1);
        const FloatVector below = hn::Floor(wanted);
        const std::array codes{clamped(below - all(away), lowest, highest),
                               clamped(below + all(away + 1), lowest, highest)};
        const std::array steps{codes[0] * unit / m_extreme, codes[1] * unit / m_extreme};
        const std::array reach{inverseOrZero(steps[0]), inverseOrZero(steps[1])};
        std::array errors{all(0), all(0)};
        for (size_t i = 0; i < Size; ++i) {
            for (size_t which = 0; which < 2; ++which) {
                const FloatVector level = levels.nearest(m_data.values[i] * reach[which]);
                const FloatVector miss = hn::NegMulAdd(level, steps[which], m_data.values[i]);
                errors[which] = hn::MulAdd(miss * m_data.weights[i], miss, errors[which]);
            }
        }
        best.offer(errors[0], {codes[0]});
        best.offer(errors[1], {codes[1]});
    }

    /// Two trials at a time hide the latency of the sums.
    HWY_INLINE void tryReaches(const Levels levels, const std::array<FloatVector, 2>& reach, Cheapest<1>& best) const {
        std::array squares{all(1e-12F), all(1e-12F)};
        std::array products{all(0), all(0)};
        for (size_t i = 0; i < Size; ++i) {
            for (size_t which = 0; which < 2; ++which) {
                const FloatVector level = levels.nearest(m_data.values[i] * reach[which]);
                const FloatVector weighted = level * m_data.weights[i];
                squares[which] = hn::MulAdd(weighted, level, squares[which]);
                products[which] = hn::MulAdd(weighted, m_data.values[i], products[which]);
            }
        }
        for (size_t which = 0; which < 2; ++which) {
            const FloatVector step = products[which] / squares[which];
            const FloatVector cost = hn::Neg(step * products[which]);
            // Values that are all alike fit every level equally. Rounding must not then give a later trial the win,
            // as its larger scale would coarsen the scale codes of the whole block.
            best.offer(cost, {step}, all(0.999999F) * cost);
        }
    }

    SubBlocks<Size> m_data;
    FloatVector m_extreme;
};

/// Sets each block's unit from the largest of `scales`, and returns the unit of each sub-block.
HWY_INLINE Numbers::PerSubBlock setUnits(const fit::Symmetric& type, const Numbers::PerSubBlock& scales,
                                         const float* importance, Numbers& numbers) {
    const size_t subBlocks = type.blockSize / type.subBlockSize;
    Numbers::PerSubBlock spread;
    for (size_t block = 0; block < fit::batchSize / type.blockSize; ++block) {
        float low = 0;
        float high = 0;
        for (size_t sub = block * subBlocks; sub < (block + 1) * subBlocks; ++sub) {
            low = std::min(low, scales[sub]);
            high = std::max(high, scales[sub]);
        }
        const float extreme = std::copysign(std::max(high, -low), high + low);
        // IQ4 has no level 0, so the smallest unit would be further from such values than a unit of zero.
        const bool vanishes = std::abs(extreme) < 0x1p-28F;
        float unit = subBlocks == 1 ? unitFor(vanishes ? 0 : extreme, 1) : unitFor(-extreme, -type.lowestScaleCode);
        if (importance && subBlocks > 1) {
            unit = refined(unit, {&scales[block * subBlocks], subBlocks}, importance + block * subBlocks,
                           {type.lowestScaleCode, -type.lowestScaleCode - 1});
        }
        numbers.scaleUnits[block] = unit;
        std::fill_n(&spread[block * subBlocks], subBlocks, unit);
    }
    return spread;
}

template <size_t Size, typename Levels>
void fitSubBlocks(const fit::Symmetric& type, Weights batch, Numbers& numbers) {
    constexpr size_t count = fit::batchSize / Size;
    const Levels levels(type);
    const bool refines = batch.importance != nullptr;
    std::array<Search<Size, Levels>, count / lanes> searches;
    Numbers::PerSubBlock scales;
    Numbers::PerSubBlock importance;
    for (size_t sub = 0; sub < count; sub += lanes) {
        searches[sub / lanes].load(type, batch, sub * Size);
        storeLanes(searches[sub / lanes].fitScale(levels, type.reaches.of(batch), refines), &scales[sub]);
        if (refines)
            storeLanes(searches[sub / lanes].meanImportance(), &importance[sub]);
    }
    const Numbers::PerSubBlock units = setUnits(type, scales, refines ? importance.data() : nullptr, numbers);

    Numbers::PerSubBlock inverses;
    for (size_t sub = 0; sub < count; sub += lanes) {
        const FloatVector unit = loadLanes(&units[sub]);
        const FloatVector code =
            type.blockSize == Size
                ? all(1)
                : searches[sub / lanes].chooseCode(levels, type, loadLanes(&scales[sub]), unit, refines);
        storeLanes(code, &numbers.scaleCodes[sub]);
        storeLanes(inverseOrZero(code * unit), &inverses[sub]);
    }
    for (size_t sub = 0; sub < count; ++sub) {
        for (size_t i = sub * Size; i < (sub + 1) * Size; i += lanes)
            storeCodes(levels.codeAt(loadLanes(batch.values + i) * all(inverses[sub])), &numbers.codes[i]);
    }
}

void symmetric(const fit::Symmetric& type, Weights batch, Numbers& numbers) {
    if (type.lowestLevel == 0)
        fitSubBlocks<32, Iq4Levels>(type, batch, numbers);
    else if (type.subBlockSize == 16)
        fitSubBlocks<16, IntegerLevels>(type, batch, numbers);
    else
        fitSubBlocks<32, IntegerLevels>(type, batch, numbers);
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(symmetric);

void fit::symmetric(const Symmetric& type, Weights batch, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(symmetric)(type, batch, numbers);
    redoConstantBlocks(type, batch.values, numbers);
}

} // namespace ws
#endif
