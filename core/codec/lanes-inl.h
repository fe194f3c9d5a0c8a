// What the vector kernels share. Highway compiles a kernel's file, and so this one, once for each instruction set and
// picks one at run time. Code here and in the kernels must work with any number of lanes from 1 to 16.

#if defined(WS_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WS_LANES_INL_H
#undef WS_LANES_INL_H
#else
#define WS_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Words = hn::Rebind<int32_t, Floats>;
using UnsignedWords = hn::Rebind<uint32_t, Floats>;
using Codes = hn::Rebind<uint8_t, Floats>;
using FloatVector = hn::Vec<Floats>;
using WordVector = hn::Vec<Words>;

constexpr size_t lanes = hn::MaxLanes(Floats());

HWY_INLINE FloatVector all(float value) {
    return hn::Set(Floats(), value);
}

HWY_INLINE WordVector word(int32_t value) {
    return hn::Set(Words(), value);
}

HWY_INLINE FloatVector loadLanes(const float* from) {
    return hn::LoadU(Floats(), from);
}

HWY_INLINE void storeLanes(FloatVector values, float* to) {
    hn::StoreU(values, Floats(), to);
}

constexpr size_t floatsInCacheLine = 16;

/// Asks for a cache line that a run of stores will reach soon. Stores alone fetch only one line at a time.
HWY_INLINE void prefetchOutput(const float* next) {
    constexpr uintptr_t bytesAhead = 1024;
    // Near the end this lies outside the output, which a prefetch may name and a pointer sum may not.
    const auto ahead = std::bit_cast<uintptr_t>(next) + bytesAhead;
    __builtin_prefetch(std::bit_cast<const void*>(ahead), 1);
}

HWY_INLINE FloatVector clamped(FloatVector value, FloatVector low, FloatVector high) {
    return hn::Min(hn::Max(value, low), high);
}

/// 1 / `value`, or 0 where that would overflow.
HWY_INLINE FloatVector inverseOrZero(FloatVector value) {
    const auto invertible = hn::Abs(value) > all(0x1p-128F);
    return hn::IfThenElseZero(invertible, all(1) / hn::IfThenElse(invertible, value, all(1)));
}

// Floats near this are one apart, so adding it rounds to even and leaves the integer in the low bits.
constexpr float roundingBias = 0x1.8p23F;

/// The nearest integers, for magnitudes below 2^22.
HWY_INLINE FloatVector rounded(FloatVector value) {
#if HWY_TARGET == HWY_SCALAR
    return value + all(roundingBias) - all(roundingBias);
#else
    return hn::Round(value);
#endif
}

/// Stores the low byte of each nearest integer.
HWY_INLINE void storeCodes(FloatVector codes, uint8_t* to) {
    hn::StoreU(hn::TruncateTo(Codes(), hn::BitCast(UnsignedWords(), codes + all(roundingBias))), Codes(), to);
}

/// The entries of `table`, aligned to 16, that the low bytes of `indices` name, which are below 16.
HWY_INLINE FloatVector lookUp(const std::array<int8_t, 16>& table, WordVector indices) {
#if HWY_TARGET == HWY_SCALAR
    return all(table[hn::GetLane(indices) & 15]);
#else
    const hn::Repartition<int8_t, Floats> bytes;
    const auto found = hn::TableLookupBytes(hn::LoadDup128(bytes, table.data()), hn::BitCast(bytes, indices));
    return hn::ConvertTo(Floats(), hn::ShiftRight<24>(hn::ShiftLeft<24>(hn::BitCast(Words(), found))));
#endif
}

HWY_INLINE float sumOfLanes(FloatVector values) {
    return hn::GetLane(hn::SumOfLanes(Floats(), values));
}

struct Range {
    float low;
    float high;
};

template <size_t Count>
HWY_INLINE Range rangeOf(const float* values) {
    FloatVector low = loadLanes(values);
    FloatVector high = low;
    for (size_t i = lanes; i < Count; i += lanes) {
        low = hn::Min(low, loadLanes(values + i));
        high = hn::Max(high, loadLanes(values + i));
    }
    return {hn::GetLane(hn::MinOfLanes(Floats(), low)), hn::GetLane(hn::MaxOfLanes(Floats(), high))};
}

template <size_t Count>
HWY_INLINE float largestMagnitude(const float* values) {
    FloatVector largest = hn::Abs(loadLanes(values));
    for (size_t i = lanes; i < Count; i += lanes)
        largest = hn::Max(largest, hn::Abs(loadLanes(values + i)));
    return hn::GetLane(hn::MaxOfLanes(Floats(), largest));
}

/// `Size` vectors in which each lane holds one run of `Size` values, so that sums over a run need no shuffles.
template <size_t Size>
using Columns = std::array<FloatVector, Size>;

#if HWY_TARGET == HWY_SCALAR
template <size_t Size>
HWY_INLINE void loadColumns(const float* runs, Columns<Size>& columns) {
    for (size_t i = 0; i < Size; ++i)
        columns[i] = loadLanes(runs + i);
}
#else
/// Four values for each 128 bits of the vector, taken from every fourth run.
template <size_t Size, typename Tag>
HWY_INLINE hn::Vec<Tag> loadQuads(Tag tag, const float* from) {
    constexpr size_t width = hn::MaxLanes(Tag());
    if constexpr (width == 4) {
        return hn::LoadU(tag, from);
    } else {
        const hn::Half<Tag> half;
        return hn::Combine(tag, loadQuads<Size>(half, from + width / 2 * Size), loadQuads<Size>(half, from));
    }
}

template <size_t Size>
HWY_INLINE void loadColumns(const float* runs, Columns<Size>& columns) {
    const Floats tag;
    for (size_t i = 0; i < Size; i += 4) {
        const FloatVector a = loadQuads<Size>(tag, runs + i);
        const FloatVector b = loadQuads<Size>(tag, runs + i + Size);
        const FloatVector c = loadQuads<Size>(tag, runs + i + 2 * Size);
        const FloatVector d = loadQuads<Size>(tag, runs + i + 3 * Size);
        const FloatVector acLow = hn::InterleaveLower(tag, a, c);
        const FloatVector bdLow = hn::InterleaveLower(tag, b, d);
        const FloatVector acHigh = hn::InterleaveUpper(tag, a, c);
        const FloatVector bdHigh = hn::InterleaveUpper(tag, b, d);
        columns[i] = hn::InterleaveLower(tag, acLow, bdLow);
        columns[i + 1] = hn::InterleaveUpper(tag, acLow, bdLow);
        columns[i + 2] = hn::InterleaveLower(tag, acHigh, bdHigh);
        columns[i + 3] = hn::InterleaveUpper(tag, acHigh, bdHigh);
    }
}
#endif

} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
