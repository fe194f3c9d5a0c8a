#include "core/codec/packed_codes.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/packed_codes.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86
/// The table fills one vector or two.
HWY_INLINE FloatVector entriesOf(const float* table, WordVector indices) {
    const auto within = hn::IndicesFromVec(Floats(), hn::And(indices, word(lanes - 1)));
    const FloatVector first = hn::TableLookupLanes(loadLanes(table), within);
    if constexpr (lanes == 16)
        return first;
    return hn::IfThenElse(hn::RebindMask(Floats(), indices > word(7)),
                          hn::TableLookupLanes(loadLanes(table + 8), within), first);
}
#else
HWY_INLINE FloatVector entriesOf(const float* table, WordVector indices) {
    return hn::GatherIndex(Floats(), table, indices);
}
#endif

/// Stores `valuesOf(nibbles)` for `nibblesAtOnce` of them.
template <typename ValuesOf>
HWY_INLINE void unpackSome(const uint8_t* bytes, float* values, const ValuesOf& valuesOf) {
    constexpr size_t perWord = 8;
    const auto wordAt = [bytes](size_t nibble) HWY_ATTR {
        int32_t bits = 0;
        std::memcpy(&bits, bytes + nibble / perWord * sizeof bits, sizeof bits);
        return word(bits);
    };
    for (size_t at = 0; at < nibblesAtOnce; at += lanes) {
        const WordVector index = hn::Iota(Words(), static_cast<int32_t>(at));
        const WordVector words =
            lanes > perWord ? hn::IfThenElse(index < word(perWord), wordAt(0), wordAt(perWord)) : wordAt(at);
        const WordVector shifts = hn::ShiftLeft<2>(index & word(perWord - 1));
        const auto shifted = hn::BitCast(UnsignedWords(), words) >> hn::BitCast(UnsignedWords(), shifts);
        storeLanes(valuesOf(hn::BitCast(Words(), shifted) & word(15)), values + at);
    }
}

void unpackScaledNibblesOf(const uint8_t* __restrict bytes, const float* __restrict table,
                           const float* __restrict scales, size_t width, float* __restrict values, size_t count) {
    const auto unpackWith = [&](const auto& levelsOf) HWY_ATTR {
        for (size_t at = 0; at < count; ++scales) {
            const FloatVector scale = all(*scales);
            for (const size_t stop = at + width; at < stop; at += nibblesAtOnce)
                unpackSome(bytes + at / 2, values + at,
                           [&](WordVector codes) HWY_ATTR { return levelsOf(codes) * scale; });
        }
    };
    // Integers are quicker to convert than to look up.
    const float lowest = table[0];
    bool areIntegers = true;
    for (size_t code = 1; code < 16; ++code)
        areIntegers = areIntegers && table[code] == lowest + static_cast<float>(code);
    if (areIntegers)
        unpackWith([&](WordVector codes) HWY_ATTR { return hn::ConvertTo(Floats(), codes) + all(lowest); });
    else
        unpackWith([&](WordVector codes) HWY_ATTR { return entriesOf(table, codes); });
}

void unpackNibblesOf(const uint8_t* __restrict bytes, const float* __restrict table, float* __restrict values,
                     size_t count) {
    size_t at = 0;
    for (; at + nibblesAtOnce <= count; at += nibblesAtOnce)
        unpackSome(bytes + at / 2, values + at, [&](WordVector codes) HWY_ATTR { return entriesOf(table, codes); });
    for (; at < count; ++at)
        values[at] = table[bytes[at / 2] >> at % 2 * 4 & 15];
}

void scaleBlocksOf(float* values, size_t count, const float* scales, size_t firstWidth, size_t width) {
    for (size_t at = 0, next = firstWidth; at < count; next += width, ++scales) {
        const size_t stop = std::min(next, count);
        const float scale = *scales;
        for (; at + lanes <= stop; at += lanes)
            storeLanes(loadLanes(values + at) * all(scale), values + at);
        for (; at < stop; ++at)
            values[at] *= scale;
    }
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(unpackNibblesOf);
HWY_EXPORT(scaleBlocksOf);
HWY_EXPORT(unpackScaledNibblesOf);

void unpackNibbles(const uint8_t* bytes, const float* table, std::span<float> values) {
    HWY_DYNAMIC_DISPATCH(unpackNibblesOf)(bytes, table, values.data(), values.size());
}

void scaleBlocks(std::span<float> values, const float* scales, size_t firstWidth, size_t width) {
    HWY_DYNAMIC_DISPATCH(scaleBlocksOf)(values.data(), values.size(), scales, firstWidth, width);
}

void unpackScaledNibbles(const uint8_t* bytes, const float* table, const float* scales, size_t width,
                         std::span<float> values) {
    HWY_DYNAMIC_DISPATCH(unpackScaledNibblesOf)(bytes, table, scales, width, values.data(), values.size());
}

} // namespace ws
#endif
