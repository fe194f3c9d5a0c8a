// Rounding to the levels of FP4 and FP8.

#if defined(WS_FLOAT_LEVELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WS_FLOAT_LEVELS_INL_H
#undef WS_FLOAT_LEVELS_INL_H
#else
#define WS_FLOAT_LEVELS_INL_H
#endif

#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {

/// The power of two at or below a positive float.
HWY_INLINE FloatVector binade(FloatVector value) {
    return hn::BitCast(Floats(), hn::BitCast(Words(), value) & word(0x7F800000));
}

/// The nearest of 0, 0.5, 1, 1.5, 2, 3, 4 and 6.
HWY_INLINE FloatVector nearestE2m1(FloatVector magnitude) {
    const FloatVector inside = hn::Min(magnitude, all(6));
    const FloatVector bias = binade(hn::Max(inside, all(1))) * all(0x1p22F);
    return inside + bias - bias;
}

HWY_INLINE FloatVector e2m1CodeAt(FloatVector position) {
    const FloatVector level = nearestE2m1(hn::Abs(position));
    const FloatVector code = hn::Min(hn::Min(level + level, level + all(2)), hn::MulAdd(level, all(0.5F), all(4)));
    return code + hn::IfThenElseZero(position < all(-0.25F), all(8));
}

HWY_INLINE FloatVector nearestE4m3(FloatVector magnitude) {
    const FloatVector inside = hn::Min(magnitude, all(448));
    const FloatVector power = binade(hn::Max(inside, all(0x1p-6F)));
    return hn::NegMulAdd(power, all(0x1p20F), hn::MulAdd(power, all(0x1p20F), inside));
}

/// The byte of the E4M3 level at or below a magnitude of at most 448.
HWY_INLINE FloatVector e4m3ByteBelow(FloatVector magnitude) {
    const WordVector normal = hn::ShiftRight<20>(hn::BitCast(Words(), magnitude)) - word(120 * 8);
    return hn::IfThenElse(magnitude < all(0x1p-6F), hn::Floor(magnitude * all(0x1p9F)),
                          hn::ConvertTo(Floats(), normal));
}

} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
