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
    HWY_INLINE explicit IntegerLevels(const fit::Symmetric& type)
        : m_lowest(all(type.lowestLevel)), m_highest(all(-type.lowestLevel - 1)) {}

    HWY_INLINE FloatVector nearest(FloatVector position) const {
        return rounded(clamped(position, m_lowest, m_highest));
    }

    HWY_INLINE FloatVector codeAt(FloatVector position) const { return nearest(position) - m_lowest; }

private:
    FloatVector m_lowest;
    FloatVector m_highest;
};

class Iq4Levels {
public:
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
};

/// One sub-block for each lane, divided by its value of largest magnitude.
template <size_t Size, typename Levels>
class Search {
public:
    HWY_INLINE void load(Weights batch, size_t first) {
        m_data.load(batch.values + first);
        m_data.weigh(batch.importance ? batch.importance + first : nullptr);
        m_extreme = hn::CopySignToAbs(hn::Max(m_data.magnitude(), all(negligible)), m_data.high + m_data.low);
        const FloatVector inverse = all(1) / m_extreme;
        for (FloatVector& value : m_data.values)
            value *= inverse;
    }

    HWY_INLINE FloatVector fitScale(const Levels levels, std::span<const float> reaches) const {
        Cheapest<1> best;
        // Two trials at a time hide the latency of the sums.
        for (size_t trial = 0; trial < reaches.size(); trial += 2) {
            const std::array reach{all(reaches[trial]), all(reaches[trial + 1])};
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
                // The first trial wins a tie, as between levels for values that are all alike.
                best.offer(step * products[which] * all(trial + which == 0 ? -1.000001F : -1), {step});
            }
        }
        return best.choice[0] * m_extreme;
    }

    HWY_INLINE FloatVector chooseCode(const Levels levels, const fit::Symmetric& type, FloatVector scale,
                                      FloatVector unit) const {
        const FloatVector lowest = all(type.lowestScaleCode);
        const FloatVector highest = all(-type.lowestScaleCode - 1);
        const FloatVector below = hn::Floor(scale * inverseOrZero(unit));
        Cheapest<1> best;
        for (int away = 0; 2 * away < type.scaleCodeTrials; ++away) {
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
        return best.choice[0];
    }

private:
    SubBlocks<Size> m_data;
    FloatVector m_extreme;
};

/// The unit near `unit` whose multiples come closest to all of `scales`.
HWY_INLINE float refined(float unit, std::span<const float> scales, float lowestCode) {
    float best = unit;
    float leastError = std::numeric_limits<float>::infinity();
    for (const float stretch : {0.0F, 0.3F, -0.3F, 0.6F, -0.6F, 0.9F, -0.9F}) {
        const float inverse = (1 + stretch / lowestCode) / unit;
        std::array<float, 16> codes{};
        float products = 0;
        float squares = 1e-12F;
        for (size_t i = 0; i < scales.size(); ++i) {
            codes[i] = std::clamp(scales[i] * inverse, lowestCode, -lowestCode - 1) + roundingBias - roundingBias;
            products += codes[i] * scales[i];
            squares += codes[i] * codes[i];
        }
        const float trial = nearestHalf(products / squares);
        float error = 0;
        for (size_t i = 0; i < scales.size(); ++i)
            error += (codes[i] * trial - scales[i]) * (codes[i] * trial - scales[i]);
        if (error < leastError) {
            leastError = error;
            best = trial;
        }
    }
    return best;
}

/// Sets each block's unit from the largest of `scales`, and returns the unit of each sub-block.
HWY_INLINE Numbers::PerSubBlock setUnits(const fit::Symmetric& type, const Numbers::PerSubBlock& scales, bool refines,
                                         Numbers& numbers) {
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
        float unit = subBlocks == 1 ? unitFor(extreme, 1) : unitFor(-extreme, -type.lowestScaleCode);
        if (refines && subBlocks > 1 && unit != 0)
            unit = refined(unit, {&scales[block * subBlocks], subBlocks}, type.lowestScaleCode);
        numbers.scaleUnits[block] = unit;
        std::fill_n(&spread[block * subBlocks], subBlocks, unit);
    }
    return spread;
}

template <size_t Size, typename Levels>
void fitSubBlocks(const fit::Symmetric& type, Weights batch, Numbers& numbers) {
    constexpr size_t count = fit::batchSize / Size;
    const Levels levels(type);
    std::array<Search<Size, Levels>, count / lanes> searches;
    Numbers::PerSubBlock scales;
    for (size_t sub = 0; sub < count; sub += lanes) {
        searches[sub / lanes].load(batch, sub * Size);
        storeLanes(searches[sub / lanes].fitScale(levels, type.reaches.of(batch)), &scales[sub]);
    }
    const Numbers::PerSubBlock units = setUnits(type, scales, batch.importance != nullptr, numbers);

    Numbers::PerSubBlock inverses;
    for (size_t sub = 0; sub < count; sub += lanes) {
        const FloatVector unit = loadLanes(&units[sub]);
        const FloatVector code = type.blockSize == Size
                                     ? all(1)
                                     : searches[sub / lanes].chooseCode(levels, type, loadLanes(&scales[sub]), unit);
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
