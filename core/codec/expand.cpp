#include "core/codec/expand.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/expand.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

template <bool HasTable, bool HasOffsets>
HWY_INLINE void expandGroups(const Unpacked& unpacked, const Levels& levels, size_t count, float* __restrict values) {
    const hn::Rebind<int8_t, Floats> signedCodes;
    const auto* codes = reinterpret_cast<const int8_t*>(unpacked.codes.data());
    const FloatVector zeroCode = all(levels.zeroCode);

#pragma GCC unroll 2
    for (size_t group = 0; group < count / Unpacked::groupSize; ++group) {
        const FloatVector scale = all(unpacked.scales[group]);
        for (size_t lane = 0; lane < Unpacked::groupSize; lane += lanes) {
            const size_t i = group * Unpacked::groupSize + lane;
            const WordVector code = hn::PromoteTo(Words(), hn::LoadU(signedCodes, codes + i));
            const FloatVector level = HasTable ? lookUp(*levels.table, code) : hn::ConvertTo(Floats(), code) - zeroCode;
            storeLanes(HasOffsets ? scale * level - all(unpacked.offsets[group]) : scale * level, values + i);
        }
    }
}

void expandAll(const Unpacked& unpacked, const Levels& levels, size_t count, float* values) {
    if (levels.table)
        expandGroups<true, false>(unpacked, levels, count, values);
    else if (levels.hasOffsets)
        expandGroups<false, true>(unpacked, levels, count, values);
    else
        expandGroups<false, false>(unpacked, levels, count, values);
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(expandAll);

void expand(const Unpacked& unpacked, const Levels& levels, size_t count, float* values) {
    HWY_DYNAMIC_DISPATCH(expandAll)(unpacked, levels, count, values);
}

} // namespace ws
#endif
