// MXFP4 and NVFP4. The scale that ggml would take is tried along with its neighbours, so the error is never greater.

#include "core/codec/blocks.h"
#include "core/codec/fit.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/fit_fp4.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/float_levels-inl.h"
#include "core/codec/search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

/// Powers of two. The smallest byte, whose value is subnormal, is left out.
struct PowerScales {
    static constexpr size_t size = 32;
    static constexpr std::array trials{0.0F, 1.0F};
    static constexpr float lowest = 1;
    static constexpr float highest = 252;

    static HWY_INLINE FloatVector byteFor(FloatVector largest) {
        return hn::ConvertTo(Floats(), hn::ShiftRight<23>(hn::BitCast(Words(), hn::Abs(largest))) - word(2));
    }

    static HWY_INLINE FloatVector valueOf(FloatVector byte) {
        return hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::ConvertTo(Words(), byte)));
    }
};

/// Unsigned E4M3. Eight steps double the scale, so the later trials give the largest value the level 4.
struct E4m3Scales {
    static constexpr size_t size = 16;
    static constexpr std::array trials{0.0F, 1.0F, -1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F};
    static constexpr float lowest = 1;
    static constexpr float highest = 126;

    static HWY_INLINE FloatVector byteFor(FloatVector largest) {
        return e4m3ByteBelow(hn::Min(hn::Abs(largest) * all(1.0F / 6), all(448)));
    }

    static HWY_INLINE FloatVector valueOf(FloatVector byte) {
        const WordVector normal = hn::ShiftLeft<20>(hn::ConvertTo(Words(), byte) + word(120 * 8));
        return hn::IfThenElse(byte < all(8), byte * all(0x1p-9F), hn::BitCast(Floats(), normal));
    }
};

template <typename Scales>
HWY_INLINE FloatVector bestScaleByte(Weights batch, size_t first) {
    SubBlocks<Scales::size> data;
    data.load(batch.values + first);
    data.weights.fill(all(1));
    if (batch.importance)
        data.weighByImportance(batch.importance + first);

    const FloatVector start = Scales::byteFor(data.magnitude());
    const FloatVector reference = Scales::valueOf(clamped(start, all(Scales::lowest), all(Scales::highest)));
    Cheapest<1> best;
    for (const float trial : Scales::trials) {
        const FloatVector byte = clamped(start + all(trial), all(Scales::lowest), all(Scales::highest));
        const FloatVector inverse = all(1) / Scales::valueOf(byte);
        FloatVector error = all(0);
        for (size_t i = 0; i < Scales::size; ++i) {
            const FloatVector position = hn::Abs(data.values[i]) * inverse;
            const FloatVector miss = position - nearestE2m1(position);
            error = hn::MulAdd(miss * data.weights[i], miss, error);
        }
        const FloatVector step = Scales::valueOf(byte) / reference;
        best.offer(error * step * step, {byte});
    }
    return best.choice[0];
}

template <typename Scales>
HWY_INLINE void fitGroups(Weights batch, fit::Numbers& numbers) {
    constexpr size_t count = fit::batchSize / Scales::size;
    fit::Numbers::PerSubBlock inverses;
    for (size_t group = 0; group < count; group += lanes) {
        const FloatVector byte = bestScaleByte<Scales>(batch, group * Scales::size);
        storeLanes(byte, &numbers.scaleCodes[group]);
        storeLanes(all(1) / Scales::valueOf(byte), &inverses[group]);
    }
    for (size_t i = 0; i < fit::batchSize; i += lanes)
        storeCodes(e2m1CodeAt(loadLanes(batch.values + i) * all(inverses[i / Scales::size])), &numbers.codes[i]);
}

void mxfp4(Weights batch, fit::Numbers& numbers) {
    fitGroups<PowerScales>(batch, numbers);
}

void nvfp4(Weights batch, fit::Numbers& numbers) {
    fitGroups<E4m3Scales>(batch, numbers);
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(mxfp4);
HWY_EXPORT(nvfp4);

void fit::mxfp4(Weights batch, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(mxfp4)(batch, numbers);
}

void fit::nvfp4(Weights batch, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(nvfp4)(batch, numbers);
}

} // namespace ws
#endif
