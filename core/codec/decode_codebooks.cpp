// The IQ types, whose codes index a table of values or of short vectors.

#include "core/codec/blocks.h"
#include "core/codec/iq_grids.h"
#include "core/codec/kernels.h"

#include <array>

namespace ws::decode {
namespace {

constexpr std::array<float, 16> iq4Levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

/// Expands a grid's packed level indices into the vectors that they stand for.
template <size_t Width, size_t Bits, size_t Points, size_t Levels>
constexpr auto expand(const std::array<uint16_t, Points>& packed, const std::array<int8_t, Levels>& levels) {
    std::array<std::array<int8_t, Width>, Points> grid{};
    for (size_t point = 0; point < Points; ++point) {
        for (size_t i = 0; i < Width; ++i)
            grid[point][i] = levels[bitField(packed[point], i, Bits)];
    }
    return grid;
}

constexpr auto iq1Grid = expand<8, 2>(grids::iq1sPoints, grids::iq1sLevels);
constexpr auto iq2XxsGrid = expand<8, 2>(grids::iq2xxsPoints, grids::iq2xxsLevels);
constexpr auto iq2XsGrid = expand<8, 2>(grids::iq2xsPoints, grids::iq2xsLevels);
constexpr auto iq2SGrid = expand<8, 2>(grids::iq2sPoints, grids::iq2sLevels);
constexpr auto iq3XxsGrid = expand<4, 3>(grids::iq3xxsPoints, grids::iq3xxsLevels);
constexpr auto iq3SGrid = expand<4, 3>(grids::iq3sPoints, grids::iq3sLevels);

/// Seven stored sign bits, and an eighth that makes the number of negatives even.
uint32_t withParity(int signs) {
    const auto bits = static_cast<uint32_t>(signs);
    return bits | static_cast<uint32_t>(std::popcount(bits) & 1) << 7;
}

template <size_t Width>
void signedPoint(const std::array<int8_t, Width>& point, uint32_t signs, float scale, float* out) {
    for (size_t i = 0; i < Width; ++i)
        out[i] = scale * static_cast<float>(point[i]) * static_cast<float>(1 - 2 * bitField(signs, i, 1));
}

void shiftedPoint(size_t index, bool shiftDown, float scale, float* out) {
    const float shift = shiftDown ? -0.125F : 0.125F;
    for (size_t i = 0; i < 8; ++i)
        out[i] = scale * (static_cast<float>(iq1Grid[index][i]) + shift);
}

float centredScale(float unit, int code, float step) {
    return unit * (0.5F + static_cast<float>(code)) * step;
}

float oddScale(float unit, int code) {
    return unit * static_cast<float>(2 * code + 1);
}

/// Calls `decodeGroup(block, unit, group, out)` for each group of eight in blocks that start with their scale unit.
template <size_t BlockBytes, typename DecodeGroup>
void forEachGroup(const uint8_t* blocks, float* values, size_t blockCount, DecodeGroup decodeGroup) {
    forEachBlock<256, BlockBytes>(blocks, values, blockCount, [=](const uint8_t* block, float* out) {
        const float unit = loadHalf(block);
        for (size_t group = 0; group < 32; ++group)
            decodeGroup(block, unit, group, out + 8 * group);
    });
}

} // namespace

void iq4Nl(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<32, 18>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block);
        fromNibbles<16>(block + 2, out, [=](int code, size_t) { return scale * iq4Levels[code]; });
    });
}

void iq4Xs(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 136>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float unit = loadHalf(block);
        for (size_t sub = 0; sub < 8; ++sub) {
            const int scaleCode =
                bitField(load<uint32_t>(block + 4), sub, 4) + 16 * bitField(load<uint16_t>(block + 2), sub, 2);
            const float scale = unit * static_cast<float>(scaleCode - 32);
            fromNibbles<16>(block + 8 + 16 * sub, out + 32 * sub,
                            [=](int code, size_t) { return scale * iq4Levels[code]; });
        }
    });
}

void iq3S(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachGroup<110>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t group, float* out) {
        const float scale = oddScale(unit, bitField(load<uint32_t>(block + 106), group / 4, 4));
        for (size_t half = 0; half < 2; ++half) {
            const size_t point = 2 * group + half;
            const int index = block[2 + point] + 256 * bitField(block[66 + point / 8], point % 8, 1);
            signedPoint(iq3SGrid[index], block[74 + group] >> 4 * half, scale, out + 4 * half);
        }
    });
}

void iq3Xxs(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachGroup<98>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t group, float* out) {
        const auto word = load<uint32_t>(block + 66 + 4 * (group / 4));
        const float scale = centredScale(unit, bitField(word, 7, 4), 0.5F);
        const uint32_t signs = withParity(bitField(word, group % 4, 7));
        signedPoint(iq3XxsGrid[block[2 + 2 * group]], signs, scale, out);
        signedPoint(iq3XxsGrid[block[3 + 2 * group]], signs >> 4, scale, out + 4);
    });
}

void iq2S(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachGroup<82>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t group, float* out) {
        const float scale = centredScale(unit, bitField(block[74 + group / 4], group % 4 / 2, 4), 0.25F);
        const int index = block[2 + group] + 256 * bitField(block[66 + group / 4], group % 4, 2);
        signedPoint(iq2SGrid[index], block[34 + group], scale, out);
    });
}

void iq2Xs(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachGroup<74>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t group, float* out) {
        const float scale = centredScale(unit, bitField(block[66 + group / 4], group % 4 / 2, 4), 0.25F);
        const auto word = load<uint16_t>(block + 2 + 2 * group);
        signedPoint(iq2XsGrid[word & 511], withParity(word >> 9), scale, out);
    });
}

void iq2Xxs(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachGroup<66>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t group, float* out) {
        const uint8_t* sub = block + 2 + 8 * (group / 4);
        const auto word = load<uint32_t>(sub + 4);
        const float scale = centredScale(unit, bitField(word, 7, 4), 0.25F);
        signedPoint(iq2XxsGrid[sub[group % 4]], withParity(bitField(word, group % 4, 7)), scale, out);
    });
}

void iq1S(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachGroup<50>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t group, float* out) {
        const auto word = load<uint16_t>(block + 34 + 2 * (group / 4));
        const int index = block[2 + group] + 256 * bitField(word, group % 4, 3);
        shiftedPoint(index, word >= 0x8000, oddScale(unit, bitField(word, 4, 3)), out);
    });
}

void iq1M(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 56>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        // The scale unit is spread over the top nibbles of the four words of scales.
        const auto scales = load<std::array<uint16_t, 4>>(block + 48);
        int unitBits = 0;
        for (size_t word = 0; word < 4; ++word)
            unitBits |= (scales[word] >> 12) << 4 * word;
        const float unit = halfToFloat(static_cast<uint16_t>(unitBits));
        for (size_t group = 0; group < 32; ++group) {
            const int high = bitField(block[32 + group / 2], group % 2, 4);
            const float scale = oddScale(unit, bitField(scales[group / 8], group % 8 / 2, 3));
            shiftedPoint(block[group] + 256 * (high & 7), high >= 8, scale, out + 8 * group);
        }
    });
}

} // namespace ws::decode
