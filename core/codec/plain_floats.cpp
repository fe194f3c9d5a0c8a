// F16, BF16, F32 and F64.
//
// Half floats are converted with integer arithmetic: Highway 1.0.3's own conversions differ between targets in
// rounding and for infinity and NaN, and our bytes must equal ggml's on all of them.

#include "core/codec/kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/plain_floats.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

using Halves = hn::Rebind<uint16_t, Floats>;

HWY_INLINE WordVector toHalf(FloatVector value) {
    const WordVector bits = hn::BitCast(Words(), value);
    const WordVector magnitude = bits & word(0x7FFFFFFF);
    const WordVector odd = hn::ShiftRight<13>(magnitude) & word(1);
    const WordVector normal = hn::Min(hn::ShiftRight<13>(magnitude - word(0x38000000 - 0xFFF) + odd), word(0x7C00));
    // Adding 0.5 leaves the value in units of 2^-24, rounded to even, in the low bits.
    const WordVector subnormal = hn::BitCast(Words(), hn::Abs(value) + hn::Set(Floats(), 0.5F)) - word(0x3F000000);
    const WordVector finite = hn::IfThenElse(magnitude < word(0x38800000), subnormal, normal);
    return hn::IfThenElse(magnitude > word(0x7F800000), word(0x7E00), finite) |
           (hn::ShiftRight<16>(bits) & word(0x8000));
}

HWY_INLINE WordVector toBrainFloat(FloatVector value) {
    const WordVector bits = hn::BitCast(Words(), value);
    const WordVector rounded = bits + word(0x7FFF) + (hn::ShiftRight<16>(bits) & word(1));
    const auto isNaN = (bits & word(0x7FFFFFFF)) > word(0x7F800000);
    return hn::ShiftRight<16>(hn::IfThenElse(isNaN, bits | word(0x400000), rounded));
}

HWY_INLINE FloatVector fromHalf(WordVector half) {
    const WordVector magnitude = half & word(0x7FFF);
    const WordVector rebias = hn::IfThenElse(magnitude > word(0x7BFF), word(0x70000000), word(0x38000000));
    const WordVector subnormal = hn::BitCast(Words(), hn::ConvertTo(Floats(), magnitude) * hn::Set(Floats(), 0x1p-24F));
    const WordVector bits = hn::IfThenElse(magnitude < word(0x400), subnormal, hn::ShiftLeft<13>(magnitude) + rebias);
    return hn::BitCast(Floats(), bits | hn::ShiftLeft<16>(half & word(0x8000)));
}

HWY_INLINE FloatVector fromBrainFloat(WordVector half) {
    return hn::BitCast(Floats(), hn::ShiftLeft<16>(half));
}

// Stored bytes have any alignment, so they are copied. With a constant `count`, the copies compile to nothing.
template <WordVector (*Convert)(FloatVector)>
HWY_INLINE void narrowSome(const float* values, uint8_t* stored, size_t count) {
    std::array<float, lanes> rest{};
    const float* from = count == lanes ? values : static_cast<float*>(std::memcpy(rest.data(), values, 4 * count));
    const auto halves = hn::TruncateTo(Halves(), hn::BitCast(UnsignedWords(), Convert(loadLanes(from))));
    std::array<uint16_t, lanes> out;
    hn::StoreU(halves, Halves(), out.data());
    std::memcpy(stored, out.data(), 2 * count);
}

template <WordVector (*Convert)(FloatVector)>
HWY_INLINE void narrow(const float* values, uint8_t* stored, size_t count) {
    for (; count >= lanes; count -= lanes, values += lanes, stored += 2 * lanes)
        narrowSome<Convert>(values, stored, lanes);
    if (count > 0)
        narrowSome<Convert>(values, stored, count);
}

template <FloatVector (*Convert)(WordVector)>
HWY_INLINE FloatVector widenSome(const uint8_t* stored, size_t count) {
    std::array<uint16_t, lanes> halves{};
    std::memcpy(halves.data(), stored, 2 * count);
    return Convert(hn::PromoteTo(Words(), hn::LoadU(Halves(), halves.data())));
}

template <FloatVector (*Convert)(WordVector)>
HWY_INLINE void widen(const uint8_t* stored, float* values, size_t count) {
    for (; count >= floatsInCacheLine; count -= floatsInCacheLine) {
        prefetchOutput(values);
        for (size_t i = 0; i < floatsInCacheLine; i += lanes, values += lanes, stored += 2 * lanes)
            storeLanes(widenSome<Convert>(stored, lanes), values);
    }
    for (; count >= lanes; count -= lanes, values += lanes, stored += 2 * lanes)
        storeLanes(widenSome<Convert>(stored, lanes), values);
    if (count > 0) {
        std::array<float, lanes> rest;
        storeLanes(widenSome<Convert>(stored, count), rest.data());
        std::copy_n(rest.begin(), count, values);
    }
}

void encodeF16(const float* values, uint8_t* stored, size_t count) {
    narrow<toHalf>(values, stored, count);
}

void encodeBF16(const float* values, uint8_t* stored, size_t count) {
    narrow<toBrainFloat>(values, stored, count);
}

void decodeF16(const uint8_t* stored, float* values, size_t count) {
    widen<fromHalf>(stored, values, count);
}

void decodeBF16(const uint8_t* stored, float* values, size_t count) {
    widen<fromBrainFloat>(stored, values, count);
}

/// Counts the magnitudes in (low, high], compared as bit patterns so that NaN ranks above infinity.
size_t countMagnitudes(const float* values, size_t count, int32_t low, int32_t high) {
    size_t found = 0;
    size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        const WordVector magnitude = hn::BitCast(Words(), hn::LoadU(Floats(), values + i)) & word(0x7FFFFFFF);
        found += hn::CountTrue(Words(), hn::AndNot(magnitude > word(high), magnitude > word(low)));
    }
    for (; i < count; ++i) {
        const int32_t magnitude = std::bit_cast<int32_t>(values[i]) & 0x7FFFFFFF;
        found += magnitude > low && magnitude <= high ? 1 : 0;
    }
    return found;
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(encodeF16);
HWY_EXPORT(encodeBF16);
HWY_EXPORT(decodeF16);
HWY_EXPORT(decodeBF16);
HWY_EXPORT(countMagnitudes);

void encode::f64(Weights weights, uint8_t* blocks, size_t blockCount) {
    for (size_t i = 0; i < blockCount; ++i) {
        const double wide = weights.values[i];
        std::memcpy(blocks + i * sizeof wide, &wide, sizeof wide);
    }
}

void encode::f32(Weights weights, uint8_t* blocks, size_t blockCount) {
    std::copy_n(reinterpret_cast<const uint8_t*>(weights.values), blockCount * sizeof(float), blocks);
}

void encode::f16(Weights weights, uint8_t* blocks, size_t blockCount) {
    HWY_DYNAMIC_DISPATCH(encodeF16)(weights.values, blocks, blockCount);
}

void encode::bf16(Weights weights, uint8_t* blocks, size_t blockCount) {
    HWY_DYNAMIC_DISPATCH(encodeBF16)(weights.values, blocks, blockCount);
}

void decode::f16(const uint8_t* blocks, float* values, size_t blockCount) {
    HWY_DYNAMIC_DISPATCH(decodeF16)(blocks, values, blockCount);
}

void decode::bf16(const uint8_t* blocks, float* values, size_t blockCount) {
    HWY_DYNAMIC_DISPATCH(decodeBF16)(blocks, values, blockCount);
}

size_t countUnfit(Type type, std::span<const float> values) {
    constexpr int32_t largestFinite = 0x7F7FFFFF;
    constexpr int32_t largestNaN = 0x7FFFFFFF;
    return HWY_DYNAMIC_DISPATCH(countMagnitudes)(values.data(), values.size(), std::bit_cast<int32_t>(type->largest),
                                                 type->isBlock() ? largestNaN : largestFinite);
}

} // namespace ws
#endif
