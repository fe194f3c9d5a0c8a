#include "core/codec/scaled_codes.h"

#include "core/base/scratch.h"
#include "core/codec/batches.h"
#include "core/codec/blocks.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/scaled_codes.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/float_levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

/// Calls `use` with each vector of values and its place. The last is filled up with zeros.
template <typename Use>
HWY_INLINE void forEachVector(std::span<const float> values, Use use) {
    size_t at = 0;
    for (; at + lanes <= values.size(); at += lanes)
        use(loadLanes(&values[at]), at);
    if (at == values.size())
        return;
    std::array<float, lanes> rest{};
    std::ranges::copy(values.subspan(at), rest.begin());
    use(loadLanes(rest.data()), at);
}

/// As integers, NaN is greater than infinity, and that greater than the rest.
struct LargestBits {
    WordVector* largest;

    HWY_INLINE void operator()(FloatVector value, size_t /*at*/) const {
        *largest = hn::Max(*largest, hn::BitCast(Words(), value) & word(0x7FFFFFFF));
    }
};

float largestOf(std::span<const float> values) {
    WordVector largest = word(0);
    forEachVector(values, LargestBits{&largest});
    return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(Words(), largest)));
}

/// The nearest scale that the type stores, and whose inverse is finite.
HWY_INLINE float storable(float scale, Type type) {
    if (type == types::f16)
        return std::max(nearestHalf(scale), 0x1p-24F);
    const auto bits = std::bit_cast<uint32_t>(std::max(scale, 0x1p-126F));
    return std::bit_cast<float>(type == types::bf16 ? (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000 : bits);
}

/// A scale for each of the levels that the value of largest magnitude may get.
template <size_t Count>
HWY_INLINE std::array<float, Count> scalesReaching(const std::array<float, Count>& levels, float largest, Type type) {
    std::array<float, Count> scales{};
    for (size_t trial = 0; trial < Count; ++trial)
        scales[trial] = storable(largest / levels[trial], type);
    return scales;
}

// The first of the `trials` is the scale that compressed-tensors takes.

/// Floats are as fine at half their range, so the trials only shift the levels against the values.
struct Fp8Levels {
    static constexpr bool weighsLargeValues = false;

    static HWY_INLINE auto trials(float largest, Type type) {
        return scalesReaching(std::to_array<float>({448, 416, 384, 352, 320, 288, 256, 240}), largest, type);
    }
    static HWY_INLINE FloatVector missAt(FloatVector position) {
        return hn::Abs(position) - nearestE4m3(hn::Abs(position));
    }
    static HWY_INLINE FloatVector codeAt(FloatVector position) {
        return e4m3ByteBelow(nearestE4m3(hn::Abs(position))) + hn::IfThenElseZero(position < all(0), all(128));
    }
};

/// Over a whole tile any shift leaves much the same error, so what a search can gain is with the few largest values.
struct Fp8TileLevels : Fp8Levels {
    static constexpr bool weighsLargeValues = true;

    static HWY_INLINE auto trials(float largest, Type type) {
        std::array<float, 24> levels{};
        for (size_t trial = 0; trial < levels.size(); ++trial)
            levels[trial] = 448 * std::exp2(-static_cast<float>(trial) / levels.size());
        return scalesReaching(levels, largest, type);
    }
};

struct Int4Levels {
    static constexpr bool weighsLargeValues = true;

    static HWY_INLINE auto trials(float largest, Type type) {
        return scalesReaching(std::to_array<float>({7.5, 6.75, 7, 7.25, 7.75, 8, 8.25, 8.5, 8.8, 9.1, 9.5, 10}),
                              largest, type);
    }
    static HWY_INLINE FloatVector levelAt(FloatVector position) { return rounded(clamped(position, all(-8), all(7))); }
    static HWY_INLINE FloatVector missAt(FloatVector position) { return position - levelAt(position); }
    static HWY_INLINE FloatVector codeAt(FloatVector position) { return levelAt(position) + all(8); }
};

/// The trials are MXFP4's.
struct Fp4Levels {
    static constexpr bool weighsLargeValues = true;

    static HWY_INLINE auto trials(float largest, Type /*type*/) {
        // From seven quarters of a power of two on, the largest value is rounded up to the next.
        const uint32_t power = (std::bit_cast<uint32_t>(largest) + (1U << 21)) & 0x7F800000;
        const float scale = std::max(std::bit_cast<float>(power) / 4, 0x1p-125F);
        return std::array{scale, scale * 2, scale / 2};
    }
    static HWY_INLINE FloatVector missAt(FloatVector position) {
        return hn::Abs(position) - nearestE2m1(hn::Abs(position));
    }
    static HWY_INLINE FloatVector codeAt(FloatVector position) { return e2m1CodeAt(position); }
};

struct AddSquares {
    float unit;
    FloatVector* sum;

    HWY_INLINE void operator()(FloatVector value, size_t /*at*/) const {
        *sum = hn::MulAdd(value * all(unit), value * all(unit), *sum);
    }
};

/// The sums of the squared misses under one scale, as they are and times the square of each value's position.
template <typename Levels>
struct AddMisses {
    float inverse;
    FloatVector* plain;
    FloatVector* weighted;

    HWY_INLINE void operator()(FloatVector value, size_t /*at*/) const {
        const FloatVector position = value * all(inverse);
        const FloatVector miss = Levels::missAt(position);
        *plain = hn::MulAdd(miss, miss, *plain);
        if constexpr (Levels::weighsLargeValues)
            *weighted = hn::MulAdd(miss * position, miss * position, *weighted);
    }
};

/// The least squared error is often had by clipping the largest values, which are those that a model needs most: it can
/// diverge more than without any search. So a value's error may count by its square plus the block's mean square, and
/// the plain error then only must not grow.
template <typename Levels>
HWY_INLINE float bestScale(std::span<const float> block, Type type, scaled::Effort effort) {
    const auto scales = Levels::trials(largestOf(block), type);
    if (effort == scaled::Effort::Plain)
        return scales.front();
    // All is in steps of the first scale, so that no square overflows or vanishes.
    const float unit = 1 / scales.front();
    FloatVector squares = all(0);
    if constexpr (Levels::weighsLargeValues)
        forEachVector(block, AddSquares{unit, &squares});
    const float meanSquare = sumOfLanes(squares) / static_cast<float>(block.size());

    auto errors = scales;
    auto costs = scales;
    for (size_t trial = 0; trial < scales.size(); ++trial) {
        FloatVector plain = all(0);
        FloatVector weighted = all(0);
        forEachVector(block, AddMisses<Levels>{1 / scales[trial], &plain, &weighted});
        const float area = scales[trial] * unit * scales[trial] * unit;
        costs[trial] = errors[trial] = sumOfLanes(plain) * area;
        if constexpr (Levels::weighsLargeValues)
            costs[trial] = errors[trial] * meanSquare + sumOfLanes(weighted) * area * area;
    }
    size_t best = 0;
    for (size_t trial = 1; trial < scales.size(); ++trial)
        best = costs[trial] < costs[best] && errors[trial] <= errors.front() ? trial : best;
    return scales[best];
}

template <typename Levels>
void bestScales(std::span<const float> values, size_t blockSize, Type type, scaled::Effort effort, float* scales) {
    for (; !values.empty(); values = values.subspan(blockSize))
        *scales++ = bestScale<Levels>(values.first(blockSize), type, effort);
}

void floatScales(const Coding& coding, scaled::Effort effort, std::span<const float> values, size_t blockSize,
                 float* scales) {
    const auto search = coding.codes == Coding::Codes::Int4    ? bestScales<Int4Levels>
                        : coding.codes == Coding::Codes::Mxfp4 ? bestScales<Fp4Levels>
                        : coding.rows > 1                      ? bestScales<Fp8TileLevels>
                                                               : bestScales<Fp8Levels>;
    search(values, blockSize, coding.scaleType, effort, scales);
}

template <typename Levels>
struct StoreCode {
    uint8_t* codes;

    HWY_INLINE void operator()(FloatVector position, size_t at) const {
        storeCodes(Levels::codeAt(position), codes + at);
    }
};

void nearestCodes(Coding::Codes kind, std::span<const float> positions, uint8_t* bytes) {
    constexpr size_t step = 4096;
    std::array<uint8_t, step> codes;
    for (size_t first = 0; first < positions.size(); first += step) {
        const std::span<const float> some = positions.subspan(first, std::min(step, positions.size() - first));
        if (kind == Coding::Codes::Fp8) {
            forEachVector(some, StoreCode<Fp8Levels>{codes.data()});
            std::copy_n(codes.begin(), some.size(), bytes + first);
            continue;
        }
        if (kind == Coding::Codes::Int4)
            forEachVector(some, StoreCode<Int4Levels>{codes.data()});
        else
            forEachVector(some, StoreCode<Fp4Levels>{codes.data()});
        for (size_t pair = 0; pair < some.size() / 2; ++pair)
            bytes[first / 2 + pair] = static_cast<uint8_t>(codes[2 * pair] | codes[2 * pair + 1] << 4);
    }
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(largestOf);
HWY_EXPORT(floatScales);
HWY_EXPORT(nearestCodes);

namespace {

/// NVFP4 has the scales of ggml's blocks, and so their search.
void findNvfp4Scales(scaled::Effort effort, std::span<const float> values, uint8_t* scales) {
    constexpr size_t size = 16;
    if (effort == scaled::Effort::Plain) {
        for (; !values.empty(); values = values.subspan(size), ++scales) {
            scaled::storeCodes(Coding::Codes::Fp8, std::array{scaled::largestMagnitude(values.first(size)) / 6},
                               scales);
            *scales = std::max<uint8_t>(*scales, 1);
        }
        return;
    }
    fit::Numbers numbers;
    forEachBatch<size>({values.data()}, values.size() / size, [&](Weights batch, size_t first, size_t count) {
        fit::nvfp4(batch, numbers);
        std::transform(numbers.scaleCodes.begin(), numbers.scaleCodes.begin() + count, scales + first,
                       [](float byte) { return static_cast<uint8_t>(byte); });
    });
}

} // namespace

float scaled::largestMagnitude(std::span<const float> values) {
    return HWY_DYNAMIC_DISPATCH(largestOf)(values);
}

void scaled::findScales(const Coding& coding, Effort effort, std::span<const float> values, size_t blockSize,
                        uint8_t* scales) {
    if (coding.codes == Coding::Codes::Nvfp4) {
        findNvfp4Scales(effort, values, scales);
        return;
    }
    const Scratch<float> found(values.size() / blockSize);
    HWY_DYNAMIC_DISPATCH(floatScales)(coding, effort, values, blockSize, found.data());
    if (coding.codes == Coding::Codes::Mxfp4)
        std::ranges::transform(found.span(), scales,
                               [](float power) { return static_cast<uint8_t>(std::bit_cast<uint32_t>(power) >> 23); });
    else
        coding.scaleType->encode({found.data()}, scales, found.span().size());
}

void scaled::storeCodes(Coding::Codes codes, std::span<const float> positions, uint8_t* bytes) {
    HWY_DYNAMIC_DISPATCH(nearestCodes)(codes, positions, bytes);
}

} // namespace ws
#endif
