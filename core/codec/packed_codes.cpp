#include "core/codec/packed_codes.h"

#include <algorithm>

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

void unpackNibblesOf(const uint8_t* bytes, const float* table, float* values, size_t count) {
    size_t at = 0;
    for (; at + 2 * lanes <= count; at += 2 * lanes) {
        const WordVector pairs = hn::PromoteTo(Words(), hn::LoadU(Codes(), bytes + at / 2));
        hn::StoreInterleaved2(entriesOf(table, hn::And(pairs, word(15))), entriesOf(table, hn::ShiftRight<4>(pairs)),
                              Floats(), values + at);
    }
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

void unpackNibbles(const uint8_t* bytes, const float* table, std::span<float> values) {
    HWY_DYNAMIC_DISPATCH(unpackNibblesOf)(bytes, table, values.data(), values.size());
}

void scaleBlocks(std::span<float> values, const float* scales, size_t firstWidth, size_t width) {
    HWY_DYNAMIC_DISPATCH(scaleBlocksOf)(values.data(), values.size(), scales, firstWidth, width);
}

} // namespace ws
#endif
