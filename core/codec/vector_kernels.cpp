// Highway compiles this file once for each instruction set and picks one at run time.
//
// Half floats are converted with integer arithmetic: Highway 1.0.3's own conversions differ between targets in
// rounding and for infinity and NaN, and our bytes must equal ggml's on all of them.

#include "core/codec/kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/vector_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t groupSize = 32;
using Floats = hn::CappedTag<float, groupSize>;
using Words = hn::Rebind<int32_t, Floats>;
using Halves = hn::Rebind<uint16_t, Floats>;
using Codes = hn::Rebind<int8_t, Floats>;
using FloatVector = hn::Vec<Floats>;
using WordVector = hn::Vec<Words>;

HWY_INLINE WordVector word(int32_t value) {
    return hn::Set(Words(), value);
}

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
    return hn::ShiftRight<16>(hn::IfThenElse(isNaN, bits | word(0x400000), rounded)) & word(0xFFFF);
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

/// Copies the items of one group. The common, full size is a constant, so that it compiles to a few moves.
template <size_t ItemBytes>
HWY_INLINE void copyGroup(void* to, const void* from, size_t count) {
    if (count == groupSize)
        std::memcpy(to, from, groupSize * ItemBytes);
    else
        std::memcpy(to, from, count * ItemBytes);
}

// Both directions go through small buffers, since stored bytes have any alignment and any length.
template <WordVector (*Convert)(FloatVector)>
HWY_INLINE void narrow(const float* values, uint8_t* stored, size_t count) {
    std::array<float, groupSize> in{};
    std::array<uint16_t, groupSize> out{};
    for (size_t first = 0; first < count; first += groupSize) {
        const size_t size = std::min(groupSize, count - first);
        copyGroup<4>(in.data(), values + first, size);
        for (size_t i = 0; i < groupSize; i += hn::Lanes(Floats()))
            hn::StoreU(hn::DemoteTo(Halves(), Convert(hn::LoadU(Floats(), &in[i]))), Halves(), &out[i]);
        copyGroup<2>(stored + 2 * first, out.data(), size);
    }
}

template <FloatVector (*Convert)(WordVector)>
HWY_INLINE void widen(const uint8_t* stored, float* values, size_t count) {
    std::array<uint16_t, groupSize> in{};
    std::array<float, groupSize> rest{};
    for (size_t first = 0; first < count; first += groupSize) {
        const size_t size = std::min(groupSize, count - first);
        copyGroup<2>(in.data(), stored + 2 * first, size);
        float* out = size == groupSize ? values + first : rest.data();
        for (size_t i = 0; i < groupSize; i += hn::Lanes(Floats()))
            hn::StoreU(Convert(hn::PromoteTo(Words(), hn::LoadU(Halves(), &in[i]))), Floats(), out + i);
        if (size < groupSize)
            std::copy_n(rest.begin(), size, values + first);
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

void encodeQ8Zero(const float* values, uint8_t* blocks, size_t blockCount) {
    const Floats floats;
    // With the float just below one half, adding and truncating rounds halves away from zero, as ggml does.
    const FloatVector almostHalf = hn::Set(floats, 0x1.FFFFFEp-2F);
    for (size_t block = 0; block < blockCount; ++block, values += groupSize, blocks += 34) {
        FloatVector largest = hn::Zero(floats);
        for (size_t i = 0; i < groupSize; i += hn::Lanes(floats))
            largest = hn::Max(largest, hn::Abs(hn::LoadU(floats, values + i)));
        const FloatVector scale = hn::MaxOfLanes(floats, largest) / hn::Set(floats, 127);
        const auto storedScale = static_cast<uint16_t>(hn::GetLane(toHalf(scale)));
        std::memcpy(blocks, &storedScale, 2);

        const auto invertible = scale > hn::Set(floats, 0x1p-128F);
        const FloatVector one = hn::Set(floats, 1);
        const FloatVector inverse = hn::IfThenElseZero(invertible, one / hn::IfThenElse(invertible, scale, one));
        for (size_t i = 0; i < groupSize; i += hn::Lanes(floats)) {
            const FloatVector scaled = hn::LoadU(floats, values + i) * inverse;
            const WordVector codes = hn::ConvertTo(Words(), scaled + hn::CopySignToAbs(almostHalf, scaled));
            hn::StoreU(hn::DemoteTo(Codes(), codes), Codes(), reinterpret_cast<int8_t*>(blocks + 2 + i));
        }
    }
}

/// Counts the magnitudes in (low, high], compared as bit patterns so that NaN ranks above infinity.
size_t countMagnitudes(const float* values, size_t count, int32_t low, int32_t high) {
    const size_t lanes = hn::Lanes(Floats());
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
HWY_EXPORT(encodeQ8Zero);
HWY_EXPORT(decodeF16);
HWY_EXPORT(decodeBF16);
HWY_EXPORT(countMagnitudes);

void encode::f64(const float* values, uint8_t* blocks, size_t blockCount) {
    for (size_t i = 0; i < blockCount; ++i) {
        const double wide = values[i];
        std::memcpy(blocks + i * sizeof wide, &wide, sizeof wide);
    }
}

void encode::f32(const float* values, uint8_t* blocks, size_t blockCount) {
    std::copy_n(reinterpret_cast<const uint8_t*>(values), blockCount * sizeof(float), blocks);
}

void encode::f16(const float* values, uint8_t* blocks, size_t blockCount) {
    HWY_DYNAMIC_DISPATCH(encodeF16)(values, blocks, blockCount);
}

void encode::bf16(const float* values, uint8_t* blocks, size_t blockCount) {
    HWY_DYNAMIC_DISPATCH(encodeBF16)(values, blocks, blockCount);
}

void encode::q8Zero(const float* values, uint8_t* blocks, size_t blockCount) {
    HWY_DYNAMIC_DISPATCH(encodeQ8Zero)(values, blocks, blockCount);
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
