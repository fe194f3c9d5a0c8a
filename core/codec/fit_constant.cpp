#include "core/codec/blocks.h"
#include "core/codec/fit.h"

#include <algorithm>

namespace ws::fit {
namespace {

struct Factors {
    float unit = 0;
    float scaleCode = 0;
    size_t level = 0;
};

/// The product closest to `value`, of a half float, a scale code and one of `count` levels.
template <typename LevelAt>
Factors factorsOf(float value, float topScaleCode, size_t count, LevelAt levelAt) {
    // The power of two among these makes every value that is a half float itself exact.
    const float top = topScaleCode;
    const float inwards = std::copysign(1.0F, top);
    const std::array scaleCodes{(top + inwards) / 2, top, top - inwards, top - 2 * inwards};
    Factors best;
    float leastError = std::abs(value);
    for (const float scaleCode : std::span(scaleCodes).first(top == 1 ? 1 : 4)) {
        for (size_t level = 0; level < count && leastError > 0; ++level) {
            const float code = std::trunc(scaleCode);
            const float unit = levelAt(level) == 0 ? 0 : nearestHalf(value / levelAt(level) / code);
            if (const float error = std::abs(unit * code * levelAt(level) - value); error < leastError) {
                leastError = error;
                best = {unit, code, level};
            }
        }
    }
    return best;
}

template <typename Redo>
void forEachConstantBlock(size_t blockSize, const float* values, Redo redo) {
    for (size_t block = 0; block < batchSize / blockSize; ++block, values += blockSize) {
        if (std::equal(values + 1, values + blockSize, values))
            redo(block, values[0]);
    }
}

} // namespace

void redoConstantBlocks(const Symmetric& type, const float* values, Numbers& numbers) {
    const size_t subBlocks = type.blockSize / type.subBlockSize;
    const bool isIq4 = type.lowestLevel == 0;
    forEachConstantBlock(type.blockSize, values, [&](size_t block, float value) {
        const Factors factors = factorsOf(
            value, subBlocks == 1 ? 1 : type.lowestScaleCode,
            isIq4 ? iq4Levels.size() : static_cast<size_t>(-type.lowestLevel), [&](size_t code) {
                return isIq4 ? static_cast<float>(iq4Levels[code]) : type.lowestLevel + static_cast<float>(code);
            });
        numbers.scaleUnits[block] = factors.unit;
        std::fill_n(&numbers.scaleCodes[block * subBlocks], subBlocks, factors.scaleCode);
        std::fill_n(&numbers.codes[block * type.blockSize], type.blockSize, factors.level);
    });
}

void redoConstantBlocks(const Affine& type, const float* values, Numbers& numbers) {
    const size_t subBlocks = type.blockSize / type.subBlockSize;
    const float topScaleCode = subBlocks == 1 ? 1 : type.topScaleCode;
    forEachConstantBlock(type.blockSize, values, [&](size_t block, float value) {
        const Factors scale = factorsOf(std::max(value, 0.0F), topScaleCode, static_cast<size_t>(type.topCode) + 1,
                                        [](size_t code) { return static_cast<float>(code); });
        const Factors offset = factorsOf(std::max(-value, 0.0F), topScaleCode, 1, [](size_t) { return 1.0F; });
        numbers.scaleUnits[block] = scale.unit;
        numbers.offsetUnits[block] = offset.unit;
        std::fill_n(&numbers.scaleCodes[block * subBlocks], subBlocks, scale.scaleCode);
        std::fill_n(&numbers.offsetCodes[block * subBlocks], subBlocks, offset.scaleCode);
        std::fill_n(&numbers.codes[block * type.blockSize], type.blockSize, scale.level);
    });
}

} // namespace ws::fit
