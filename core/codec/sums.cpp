#include "core/codec/sums.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/sums.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

using Doubles = hn::CappedTag<double, 8>;
using DoubleVector = hn::Vec<Doubles>;
constexpr size_t doubleLanes = hn::MaxLanes(Doubles());

HWY_INLINE DoubleVector wide(const float* from) {
    return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), from));
}

HWY_INLINE DoubleVector wide(const double* from) {
    return hn::LoadU(Doubles(), from);
}

/// The fewer than `doubleLanes` values that are left, then `filler`.
template <typename Number>
HWY_INLINE DoubleVector wideRest(const Number* from, size_t count, Number filler) {
    std::array<Number, doubleLanes> padded;
    for (size_t lane = 0; lane < doubleLanes; ++lane)
        padded[lane] = lane < count ? from[lane] : filler;
    return wide(padded.data());
}

HWY_INLINE double total(DoubleVector sums) {
    return hn::GetLane(hn::SumOfLanes(Doubles(), sums));
}

template <typename Number>
HWY_INLINE ValueSums valueSums(const Number* values, size_t count) {
    const DoubleVector zero = hn::Zero(Doubles());
    const DoubleVector first = hn::Set(Doubles(), values[0]);
    DoubleVector low = first;
    DoubleVector high = first;
    DoubleVector sum = zero;
    DoubleVector squares = zero;
    DoubleVector zeros = zero;
    size_t i = 0;
    for (; i < count; i += doubleLanes) {
        const DoubleVector value =
            i + doubleLanes <= count ? wide(values + i) : wideRest(values + i, count - i, values[0]);
        low = hn::Min(low, value);
        high = hn::Max(high, value);
        sum += value - first;
        squares += (value - first) * (value - first);
        zeros += hn::IfThenElseZero(value == zero, hn::Set(Doubles(), 1));
    }
    return {hn::GetLane(hn::MinOfLanes(Doubles(), low)), hn::GetLane(hn::MaxOfLanes(Doubles(), high)), total(sum),
            total(squares), total(zeros) - static_cast<double>(values[0] == 0 ? i - count : 0)};
}

template <typename Number>
HWY_INLINE DifferenceSums differenceSums(const Number* values, const Number* references, size_t count) {
    const DoubleVector zero = hn::Zero(Doubles());
    DoubleVector low = zero;
    DoubleVector high = zero;
    DoubleVector squares = zero;
    DoubleVector valueSquares = zero;
    DoubleVector referenceSquares = zero;
    DoubleVector products = zero;
    size_t unequal = 0;
    const auto add = [&](DoubleVector value, DoubleVector reference) HWY_ATTR {
        const DoubleVector difference = value - reference;
        low = hn::Min(low, difference);
        high = hn::Max(high, difference);
        squares = hn::MulAdd(difference, difference, squares);
        valueSquares = hn::MulAdd(value, value, valueSquares);
        referenceSquares = hn::MulAdd(reference, reference, referenceSquares);
        products = hn::MulAdd(value, reference, products);
        unequal += doubleLanes - hn::CountTrue(Doubles(), value == reference);
    };
    size_t i = 0;
    for (; i + doubleLanes <= count; i += doubleLanes)
        add(wide(values + i), wide(references + i));
    if (i < count)
        add(wideRest(values + i, count - i, Number{0}), wideRest(references + i, count - i, Number{0}));
    return {hn::GetLane(hn::MinOfLanes(Doubles(), low)),
            hn::GetLane(hn::MaxOfLanes(Doubles(), high)),
            total(squares),
            total(valueSquares),
            total(referenceSquares),
            total(products),
            static_cast<double>(unequal)};
}

ValueSums sumFloats(const float* values, size_t count) {
    return valueSums(values, count);
}

ValueSums sumDoubles(const double* values, size_t count) {
    return valueSums(values, count);
}

DifferenceSums sumFloatDifferences(const float* values, const float* reference, size_t count) {
    return differenceSums(values, reference, count);
}

DifferenceSums sumDoubleDifferences(const double* values, const double* reference, size_t count) {
    return differenceSums(values, reference, count);
}

constexpr size_t valuesPerRun = 32 * lanes;

/// Leaves out the products. `count` is a multiple of `valuesPerRun`.
DifferenceSums sumRunsOfDifferences(const float* values, const float* references, size_t count) {
    struct Squares {
        FloatVector ofDifferences;
        FloatVector ofValues;
        FloatVector ofReferences;
    };
    const auto widened = [](FloatVector sums) HWY_ATTR {
        std::array<float, lanes> stored;
        storeLanes(sums, stored.data());
        DoubleVector sum = wide(stored.data());
        for (size_t lane = doubleLanes; lane < lanes; lane += doubleLanes)
            sum += wide(stored.data() + lane);
        return sum;
    };
    FloatVector low = all(0);
    FloatVector high = all(0);
    WordVector equal = word(0);
    const auto add = [&](size_t at, Squares& run) HWY_ATTR {
        const FloatVector value = loadLanes(values + at);
        const FloatVector reference = loadLanes(references + at);
        const FloatVector difference = value - reference;
        low = hn::Min(low, difference);
        high = hn::Max(high, difference);
        equal -= hn::BitCast(Words(), hn::VecFromMask(Floats(), value == reference));
        run.ofDifferences = hn::MulAdd(difference, difference, run.ofDifferences);
        run.ofValues = hn::MulAdd(value, value, run.ofValues);
        run.ofReferences = hn::MulAdd(reference, reference, run.ofReferences);
    };
    DoubleVector squares = hn::Zero(Doubles());
    DoubleVector valueSquares = squares;
    DoubleVector referenceSquares = squares;
    for (size_t first = 0; first < count; first += valuesPerRun) {
        // Two sets of sums, so that neither waits for its last addition.
        Squares even{all(0), all(0), all(0)};
        Squares odd{all(0), all(0), all(0)};
        for (size_t at = first; at < first + valuesPerRun; at += 2 * lanes) {
            add(at, even);
            add(at + lanes, odd);
        }
        squares += widened(even.ofDifferences + odd.ofDifferences);
        valueSquares += widened(even.ofValues + odd.ofValues);
        referenceSquares += widened(even.ofReferences + odd.ofReferences);
    }
    return {.low = hn::GetLane(hn::MinOfLanes(Floats(), low)),
            .high = hn::GetLane(hn::MaxOfLanes(Floats(), high)),
            .squares = total(squares),
            .valueSquares = total(valueSquares),
            .referenceSquares = total(referenceSquares),
            .unequal = static_cast<double>(count) - hn::GetLane(hn::SumOfLanes(Words(), equal))};
}

float largestFiniteOf(const float* values, size_t count) {
    FloatVector largest = all(0);
    size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        const FloatVector magnitude = hn::Abs(loadLanes(values + i));
        largest =
            hn::Max(largest, hn::IfThenElseZero(magnitude < all(std::numeric_limits<float>::infinity()), magnitude));
    }
    float result = hn::GetLane(hn::MaxOfLanes(Floats(), largest));
    for (; i < count; ++i)
        result = std::isfinite(values[i]) ? std::max(result, std::abs(values[i])) : result;
    return result;
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(sumFloats);
HWY_EXPORT(sumDoubles);
HWY_EXPORT(sumFloatDifferences);
HWY_EXPORT(sumDoubleDifferences);
HWY_EXPORT(sumRunsOfDifferences);
HWY_EXPORT(largestFiniteOf);

ValueSums sumValues(std::span<const float> values) {
    return HWY_DYNAMIC_DISPATCH(sumFloats)(values.data(), values.size());
}

ValueSums sumValues(std::span<const double> values) {
    return HWY_DYNAMIC_DISPATCH(sumDoubles)(values.data(), values.size());
}

DifferenceSums sumDifferences(std::span<const float> values, const float* reference) {
    return HWY_DYNAMIC_DISPATCH(sumFloatDifferences)(values.data(), reference, values.size());
}

DifferenceSums sumDifferences(std::span<const double> values, const double* reference) {
    return HWY_DYNAMIC_DISPATCH(sumDoubleDifferences)(values.data(), reference, values.size());
}

std::optional<DifferenceSums> sumSmallDifferences(std::span<const float> values, const float* reference) {
    constexpr size_t longestRun = 512;
    if (values.size() % longestRun != 0 || !std::in_range<int32_t>(values.size()))
        return std::nullopt;
    DifferenceSums sums = HWY_DYNAMIC_DISPATCH(sumRunsOfDifferences)(values.data(), reference, values.size());
    // Beside a sum of this size, the squares that underflowed do not count.
    constexpr double least = 1e-20;
    const bool isInRange = std::isfinite(sums.valueSquares + sums.referenceSquares) && sums.referenceSquares > least &&
                           (sums.squares > least || sums.unequal == 0);
    if (!isInRange || sums.squares > sums.referenceSquares / 4)
        return std::nullopt;
    // Taken from the squares, the products keep a cosine's small distance from 1, which rounding would drown.
    sums.products = (sums.valueSquares + sums.referenceSquares - sums.squares) / 2;
    return sums;
}

float largestFinite(std::span<const float> values) {
    return HWY_DYNAMIC_DISPATCH(largestFiniteOf)(values.data(), values.size());
}

} // namespace ws
#endif
