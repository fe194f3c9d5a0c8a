// Types whose scale follows from a block's extremes. Every operation rounds as ggml's does, so the bytes are the same.

#include "core/codec/fit.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/fit_nearest.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

using fit::Numbers;

constexpr size_t blockSize = 32;
constexpr size_t blockCount = fit::batchSize / blockSize;
using PerBlock = std::array<float, blockCount>;

/// The value of largest magnitude: the first one if both signs have it, and +0 in a block of zeros.
template <size_t Count>
HWY_INLINE float extremeOf(const float* values) {
    const auto [low, high] = rangeOf<Count>(values);
    if (HWY_UNLIKELY(high == -low))
        return high == 0 ? 0 : *std::find_if(values, values + Count, [=](float x) { return std::abs(x) == high; });
    return std::copysign(std::max(high, -low), high + low);
}

/// Divides `spans` by `steps` to give the scale units, and returns their inverses.
HWY_INLINE PerBlock setScales(const PerBlock& spans, float steps, Numbers& numbers) {
    PerBlock inverses;
    for (size_t block = 0; block < blockCount; block += lanes) {
        const FloatVector scale = loadLanes(&spans[block]) / all(steps);
        storeLanes(scale, &numbers.scaleUnits[block]);
        storeLanes(inverseOrZero(scale), &inverses[block]);
    }
    return inverses;
}

void aroundZero(const float* values, float half, Numbers& numbers) {
    PerBlock extremes;
    for (size_t block = 0; block < blockCount; ++block)
        extremes[block] = extremeOf<blockSize>(values + block * blockSize);
    const PerBlock inverses = setScales(extremes, -half, numbers);
    for (size_t block = 0; block < blockCount; ++block) {
        // Where the inverse of a scale overflows, ggml's codes come out as 0.
        const bool overflows = inverses[block] == 0 && numbers.scaleUnits[block] != 0;
        const FloatVector top = all(overflows ? 0 : 2 * half - 1);
        for (size_t i = block * blockSize; i < (block + 1) * blockSize; i += lanes) {
            const FloatVector code = hn::Trunc(loadLanes(values + i) * all(inverses[block]) + all(half + 0.5F));
            storeCodes(hn::Min(code, top), &numbers.codes[i]);
        }
    }
}

void overRange(const float* values, float top, Numbers& numbers) {
    PerBlock spans;
    for (size_t block = 0; block < blockCount; ++block) {
        const float* first = values + block * blockSize;
        const auto [low, high] = rangeOf<blockSize>(first);
        // The first zero decides the sign of a zero offset.
        numbers.offsetUnits[block] = HWY_UNLIKELY(low == 0) ? *std::find(first, first + blockSize, 0.0F) : low;
        spans[block] = std::abs(high - low);
    }
    const PerBlock inverses = setScales(spans, top, numbers);
    for (size_t block = 0; block < blockCount; ++block) {
        const FloatVector low = all(numbers.offsetUnits[block]);
        for (size_t i = block * blockSize; i < (block + 1) * blockSize; i += lanes) {
            const FloatVector code = hn::Trunc((loadLanes(values + i) - low) * all(inverses[block]) + all(0.5F));
            storeCodes(hn::Min(code, all(top)), &numbers.codes[i]);
        }
    }
}

void bytesOf32(const float* values, Numbers& numbers) {
    PerBlock magnitudes;
    for (size_t block = 0; block < blockCount; ++block)
        magnitudes[block] = largestMagnitude<blockSize>(values + block * blockSize);
    const PerBlock inverses = setScales(magnitudes, 127, numbers);
    // With the float just below one half, adding and truncating rounds halves away from zero.
    const FloatVector almostHalf = all(0x1.FFFFFEp-2F);
    for (size_t block = 0; block < blockCount; ++block) {
        for (size_t i = block * blockSize; i < (block + 1) * blockSize; i += lanes) {
            const FloatVector scaled = loadLanes(values + i) * all(inverses[block]);
            storeCodes(hn::Trunc(scaled + hn::CopySignToAbs(almostHalf, scaled)), &numbers.codes[i]);
        }
    }
}

void bytesOf256(const float* values, Numbers& numbers) {
    for (size_t block = 0; block < fit::batchSize / 256; ++block) {
        const float extreme = extremeOf<256>(values + 256 * block);
        const float quotient = extreme == 0 ? 0 : -127 / extreme;
        numbers.scaleUnits[block] = extreme == 0 ? 0 : 1 / quotient;
        const float inverse = std::isfinite(quotient) ? quotient : 0;
        for (size_t i = 256 * block; i < 256 * (block + 1); i += lanes)
            storeCodes(loadLanes(values + i) * all(inverse), &numbers.codes[i]);
    }
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(aroundZero);
HWY_EXPORT(overRange);
HWY_EXPORT(bytesOf32);
HWY_EXPORT(bytesOf256);

void fit::aroundZero(const float* values, float half, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(aroundZero)(values, half, numbers);
}

void fit::overRange(const float* values, float top, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(overRange)(values, top, numbers);
}

void fit::bytesOf32(const float* values, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(bytesOf32)(values, numbers);
}

void fit::bytesOf256(const float* values, Numbers& numbers) {
    HWY_DYNAMIC_DISPATCH(bytesOf256)(values, numbers);
}

} // namespace ws
#endif
