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

// `reaches` are the levels to try for the value of largest magnitude. The first is compressed-tensors'.

/// Floats are as fine at half their range, so these only shift the levels against the values.
struct Fp8Levels {
    static constexpr std::array reaches{448.0F, 416.0F, 384.0F, 352.0F, 320.0F, 288.0F, 256.0F, 240.0F};
    static constexpr bool clips = false;

    static HWY_INLINE FloatVector missAt(FloatVector position) {
        return hn::Abs(position) - nearestE4m3(hn::Abs(position));
    }
    static HWY_INLINE FloatVector codeAt(FloatVector position) {
        return e4m3ByteBelow(nearestE4m3(hn::Abs(position))) + hn::IfThenElseZero(position < all(0), all(128));
    }
};

struct Int4Levels {
    static constexpr std::array reaches{7.5F, 6.75F, 7.0F, 7.25F, 7.75F, 8.0F, 8.25F, 8.5F, 8.8F, 9.1F, 9.5F, 10.0F};
    static constexpr bool clips = true;

    static HWY_INLINE FloatVector levelAt(FloatVector position) { return rounded(clamped(position, all(-8), all(7))); }
    static HWY_INLINE FloatVector missAt(FloatVector position) { return position - levelAt(position); }
    static HWY_INLINE FloatVector codeAt(FloatVector position) { return levelAt(position) + all(8); }
};

struct Fp4Levels {
    static HWY_INLINE FloatVector codeAt(FloatVector position) { return e2m1CodeAt(position); }
};

struct AddSquares {
    float unit;
    FloatVector* sum;

    HWY_INLINE void operator()(FloatVector value, size_t /*at*/) const {
        *sum = hn::MulAdd(value * all(unit), value * all(unit), *sum);
    }
};

/// The sums of the squared misses under one scale, as they are and times each value's position.
template <typename Levels>
struct AddMisses {
    float inverse;
    FloatVector* plain;
    FloatVector* weighted;

    HWY_INLINE void operator()(FloatVector value, size_t /*at*/) const {
        const FloatVector position = value * all(inverse);
        const FloatVector miss = Levels::missAt(position);
        *plain = hn::MulAdd(miss, miss, *plain);
        if constexpr (Levels::clips)
            *weighted = hn::MulAdd(miss * hn::Abs(position), miss, *weighted);
    }
};

/// The least squared error is had by clipping the largest values, which are those that a model needs most: it diverges
/// more than without any search. So where trials clip, a value's error counts by its magnitude plus the block's typical
/// one, and the plain error only must not grow.
template <typename Levels>
HWY_INLINE float bestScale(std::span<const float> block, Type type, scaled::Effort effort) {
    const float largest = largestOf(block);
    const float first = storable(largest / Levels::reaches.front(), type);
    if (effort == scaled::Effort::Plain)
        return first;
    // All is in steps of the first scale, so that no square overflows or vanishes.
    const float unit = 1 / first;
    FloatVector squares = all(0);
    if constexpr (Levels::clips)
        forEachVector(block, AddSquares{unit, &squares});
    const float typical = Levels::clips ? std::sqrt(sumOfLanes(squares) / static_cast<float>(block.size())) : 1;

    constexpr size_t count = Levels::reaches.size();
    std::array<float, count> scales{};
    std::array<float, count> errors{};
    std::array<float, count> costs{};
    for (size_t trial = 0; trial < count; ++trial)
        scales[trial] = storable(largest / Levels::reaches[trial], type);
    for (size_t trial = 0; trial < count; ++trial) {
        FloatVector plain = all(0);
        FloatVector weighted = all(0);
        forEachVector(block, AddMisses<Levels>{1 / scales[trial], &plain, &weighted});
        const float step = scales[trial] * unit;
        errors[trial] = sumOfLanes(plain) * step * step;
        costs[trial] = errors[trial] * typical + (Levels::clips ? sumOfLanes(weighted) * step * step * step : 0);
    }
    size_t best = 0;
    for (size_t trial = 1; trial < count; ++trial)
        best = costs[trial] < costs[best] && errors[trial] <= errors.front() ? trial : best;
    return scales[best];
}

void floatScales(const Coding& coding, scaled::Effort effort, std::span<const float> values, size_t blockSize,
                 float* scales) {
    for (; !values.empty(); values = values.subspan(blockSize)) {
        *scales++ = coding.codes == Coding::Codes::Fp8
                        ? bestScale<Fp8Levels>(values.first(blockSize), coding.scaleType, effort)
                        : bestScale<Int4Levels>(values.first(blockSize), coding.scaleType, effort);
    }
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

/// FP4 has the scales of ggml's blocks, and so their search.
template <size_t Size>
void searchScaleBytes(void (*search)(Weights, fit::Numbers&), std::span<const float> values, uint8_t* scales) {
    fit::Numbers numbers;
    forEachBatch<Size>({values.data()}, values.size() / Size, [&](Weights batch, size_t first, size_t count) {
        search(batch, numbers);
        std::transform(numbers.scaleCodes.begin(), numbers.scaleCodes.begin() + count, scales + first,
                       [](float byte) { return static_cast<uint8_t>(byte); });
    });
}

uint8_t plainScaleByte(Coding::Codes codes, float largest) {
    // A quarter more takes whatever FP4 would round up to the next power of two.
    auto byte = static_cast<uint8_t>(std::max((std::bit_cast<uint32_t>(largest) + (1U << 21)) >> 23, 2U) - 2);
    if (codes == Coding::Codes::Nvfp4)
        scaled::storeCodes(Coding::Codes::Fp8, std::array{largest / 6}, &byte);
    return std::max<uint8_t>(byte, 1);
}

} // namespace

float scaled::largestMagnitude(std::span<const float> values) {
    return HWY_DYNAMIC_DISPATCH(largestOf)(values);
}

void scaled::findScales(const Coding& coding, Effort effort, std::span<const float> values, size_t blockSize,
                        uint8_t* scales) {
    using enum Coding::Codes;
    const size_t count = values.size() / blockSize;
    if (coding.codes == Fp8 || coding.codes == Int4) {
        const Scratch<float> found(count);
        HWY_DYNAMIC_DISPATCH(floatScales)(coding, effort, values, blockSize, found.data());
        coding.scaleType->encode({found.data()}, scales, count);
    } else if (effort == Effort::Plain) {
        for (size_t block = 0; block < count; ++block)
            scales[block] =
                plainScaleByte(coding.codes, largestMagnitude(values.subspan(block * blockSize, blockSize)));
    } else if (coding.codes == Nvfp4) {
        searchScaleBytes<16>(fit::nvfp4, values, scales);
    } else {
        searchScaleBytes<32>(fit::mxfp4, values, scales);
    }
}

void scaled::storeCodes(Coding::Codes codes, std::span<const float> positions, uint8_t* bytes) {
    HWY_DYNAMIC_DISPATCH(nearestCodes)(codes, positions, bytes);
}

} // namespace ws
#endif
