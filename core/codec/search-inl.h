// What the scale searches share. Each lane works on a sub-block of its own, scaled to about 1 so that no sum of
// squares overflows or vanishes.

#if defined(WS_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WS_SEARCH_INL_H
#undef WS_SEARCH_INL_H
#else
#define WS_SEARCH_INL_H
#endif

#include "core/codec/blocks.h"
#include "core/codec/fit.h"
#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {

/// Magnitudes below this come out as zero in any type whose unit is a half float.
constexpr float negligible = 1e-12F;

template <size_t Size>
struct SubBlocks {
    Columns<Size> values;
    Columns<Size> weights;
    FloatVector low;
    FloatVector high;
    FloatVector meanImportance; ///< set only if there is importance

    HWY_INLINE void load(const float* from) {
        loadColumns(from, values);
        FloatVector lowest = values[0];
        FloatVector highest = values[0];
        for (const FloatVector& value : values) {
            lowest = hn::Min(lowest, value);
            highest = hn::Max(highest, value);
        }
        low = lowest;
        high = highest;
    }

    HWY_INLINE FloatVector magnitude() const { return hn::Max(high, hn::Neg(low)); }

    /// Large values count for more, since a model suffers more from their error than its square says.
    HWY_INLINE void weigh(const float* importance, fit::Emphasis emphasis = fit::Emphasis::Magnitude) {
        const FloatVector inverse = all(1) / hn::Max(magnitude(), all(negligible));
        std::array<FloatVector, 4> squares{all(1e-12F), all(0), all(0), all(0)};
        for (size_t i = 0; i < Size; ++i) {
            weights[i] = hn::Abs(values[i]) * inverse;
            squares[i % 4] = hn::MulAdd(weights[i], weights[i], squares[i % 4]);
        }
        const FloatVector meanSquare = (squares[0] + squares[1] + squares[2] + squares[3]) * all(1.0F / Size);
        if (emphasis == fit::Emphasis::Square && !importance) {
            for (FloatVector& weight : weights)
                weight = hn::MulAdd(weight, weight, meanSquare * all(0.2F));
            return;
        }
        const FloatVector rms = hn::Sqrt(meanSquare);
        for (FloatVector& weight : weights)
            weight += rms * all(importance ? 3 : 1);
        if (importance)
            weighByImportance(importance);
    }

    /// Only the ratios within a sub-block matter, and no value may count for nothing at all.
    HWY_INLINE void weighByImportance(const float* importance) {
        Columns<Size> columns;
        loadColumns(importance, columns);
        FloatVector largest = columns[0];
        FloatVector mean = all(0);
        for (const FloatVector& column : columns) {
            largest = hn::Max(largest, column);
            mean = hn::MulAdd(column, all(1.0F / Size), mean);
        }
        meanImportance = mean;
        const FloatVector inverse = inverseOrZero(largest);
        for (size_t i = 0; i < Size; ++i)
            weights[i] *= hn::MulAdd(columns[i], inverse, all(1e-6F));
    }
};

/// The least of the costs that it is offered, with the `Count` numbers that came with it.
template <size_t Count>
struct Cheapest {
    FloatVector cost;
    std::array<FloatVector, Count> choice;

    // GCC does not compile an implicit constructor for the instruction set.
    HWY_INLINE Cheapest() : cost(all(std::numeric_limits<float>::infinity())) { choice.fill(all(0)); }

    HWY_INLINE void offer(FloatVector newCost, const std::array<FloatVector, Count>& newChoice) {
        offer(newCost, newChoice, newCost);
    }

    /// The offer is taken only if `costWithMargin` is less too.
    HWY_INLINE void offer(FloatVector newCost, const std::array<FloatVector, Count>& newChoice,
                          FloatVector costWithMargin) {
        const auto isCheaper = costWithMargin < cost;
        cost = hn::IfThenElse(isCheaper, newCost, cost);
        for (size_t i = 0; i < Count; ++i)
            choice[i] = hn::IfThenElse(isCheaper, newChoice[i], choice[i]);
    }
};

/// A half float that gives `scale` a code near `topCode`. Among subnormals the nearest can be far too small for that.
HWY_INLINE float unitFor(float scale, float topCode) {
    const float unit = nearestHalf(scale / topCode);
    const bool fallsShort = std::abs(unit) * (topCode + 0.5F) < std::abs(scale);
    return fallsShort ? nearestHalf(unit + std::copysign(0x1p-24F, scale)) : unit;
}

/// The unit near `unit` whose multiples come closest to the more important of `scales`. Each lane tries one.
HWY_INLINE float refined(float unit, std::span<const float> scales, const float* importance, Range codes) {
    // Below this, half floats lie too far apart for a choice.
    if (std::abs(unit) < 0x1p-18F)
        return unit;
    constexpr auto stretches = std::to_array<float>(
        {0, 0.12, -0.12, 0.25, -0.25, 0.38, -0.38, 0.5, -0.5, 0.65, -0.65, 0.8, -0.8, 1, -1, -1.4});
    const FloatVector perImportance = inverseOrZero(all(*std::max_element(importance, importance + scales.size())));
    std::array<float, stretches.size()> factors;
    std::array<float, stretches.size()> errors;
    for (size_t first = 0; first < stretches.size(); first += lanes) {
        const FloatVector stretch = all(1) - loadLanes(&stretches[first]) / all(codes.high);
        // Sums about the nearest codes, since the error would vanish in the rounding of sums about zero.
        FloatVector squares = all(1e-12F);
        FloatVector products = all(0);
        FloatVector misses = all(0);
        for (size_t i = 0; i < scales.size(); ++i) {
            const FloatVector wanted = all(scales[i] / unit) * stretch;
            const FloatVector code = rounded(clamped(wanted, all(codes.low), all(codes.high)));
            const FloatVector weight = hn::MulAdd(all(importance[i]), perImportance, all(1e-6F));
            const FloatVector miss = wanted - code;
            squares = hn::MulAdd(weight * code, code, squares);
            products = hn::MulAdd(weight * code, miss, products);
            misses = hn::MulAdd(weight * miss, miss, misses);
        }
        const FloatVector correction = products / squares;
        storeLanes((all(1) + correction) / stretch, &factors[first]);
        storeLanes(hn::NegMulAdd(correction, products, misses) / (stretch * stretch), &errors[first]);
    }
    return nearestHalf(unit * factors[std::ranges::min_element(errors) - errors.begin()]);
}

} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
