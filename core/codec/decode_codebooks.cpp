// The IQ types whose codes index a table of short vectors.

#include "core/codec/codebooks.h"

#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/decode_codebooks.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/expand-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

/// Seven stored sign bits, and an eighth that makes the number of negatives even.
constexpr uint8_t withParity(int signs) {
    return signs | (0x6996 >> ((signs ^ signs >> 4) & 15) & 1) << 7;
}

/// Stores eight levels, negating those whose bit is set. No level is zero, so no carry leaves its byte.
void storeSigned(uint64_t levels, uint8_t signs, uint8_t* out) {
    const uint64_t ones = spreadBits(signs);
    store((levels ^ ones * 0xFF) + ones, out);
}

uint64_t levelsOf(const std::array<int8_t, 8>& point) {
    return std::bit_cast<uint64_t>(point);
}

uint64_t levelsOf(const std::array<int8_t, 4>& first, const std::array<int8_t, 4>& second) {
    return std::bit_cast<uint32_t>(first) | uint64_t{std::bit_cast<uint32_t>(second)} << 32;
}

/// IQ1's levels are -1, 0 or 1, moved by an eighth. This stores them in eighths.
void storeShifted(size_t index, bool shiftDown, uint8_t* out) {
    const uint64_t eighths = (levelsOf(iq1Grid[index]) & 0x1F * lowestBits) << 3;
    // With the top bits flipped, every byte is far from a borrow or a carry.
    const uint64_t biased = eighths ^ 0x80 * lowestBits;
    store((biased + lowestBits - 2 * lowestBits * static_cast<uint64_t>(shiftDown)) ^ 0x80 * lowestBits, out);
}

float centredScale(float unit, int code, float step) {
    return unit * (0.5F + static_cast<float>(code)) * step;
}

float oddScale(float unit, int code) {
    return unit * static_cast<float>(2 * code + 1);
}

/// Calls `unpack(block, unit, sub, codes)` for each sub-block of 32 in blocks that start with their scale unit. It
/// returns the scales of the two halves.
template <size_t BlockBytes, typename Unpack>
void forEachSubBlock(const uint8_t* blocks, float* values, size_t blockCount, Unpack unpack) {
    decodeWith<Unpacked<256, 16>, BlockBytes>({}, blocks, values, blockCount, [=](const uint8_t* block, auto& out) {
        const float unit = loadHalf(block);
        for (size_t sub = 0; sub < 8; ++sub)
            std::tie(out.scales[2 * sub], out.scales[2 * sub + 1]) = unpack(block, unit, sub, &out.codes[32 * sub]);
    });
}

std::pair<float, float> twice(float scale) {
    return {scale, scale};
}

std::pair<float, float> twoCentredScales(float unit, uint8_t codes) {
    return {centredScale(unit, codes & 15, 0.25F), centredScale(unit, codes >> 4, 0.25F)};
}

void iq3S(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachSubBlock<110>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t sub, uint8_t* codes) {
        const auto point = [&](size_t i) {
            return iq3SGrid[block[2 + 8 * sub + i] + 256 * bitField(block[66 + sub], i, 1)];
        };
        for (size_t group = 0; group < 4; ++group)
            storeSigned(levelsOf(point(2 * group), point(2 * group + 1)), block[74 + 4 * sub + group],
                        codes + 8 * group);
        return twice(oddScale(unit, bitField(load<uint32_t>(block + 106), sub, 4)));
    });
}

void iq3Xxs(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachSubBlock<98>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t sub, uint8_t* codes) {
        const auto word = load<uint32_t>(block + 66 + 4 * sub);
        const uint8_t* indices = block + 2 + 8 * sub;
        for (size_t group = 0; group < 4; ++group) {
            storeSigned(levelsOf(iq3XxsGrid[indices[2 * group]], iq3XxsGrid[indices[2 * group + 1]]),
                        withParity(bitField(word, group, 7)), codes + 8 * group);
        }
        return twice(centredScale(unit, bitField(word, 7, 4), 0.5F));
    });
}

void iq2S(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachSubBlock<82>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t sub, uint8_t* codes) {
        for (size_t group = 0; group < 4; ++group) {
            const int index = block[2 + 4 * sub + group] + 256 * bitField(block[66 + sub], group, 2);
            storeSigned(levelsOf(iq2SGrid[index]), block[34 + 4 * sub + group], codes + 8 * group);
        }
        return twoCentredScales(unit, block[74 + sub]);
    });
}

void iq2Xs(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachSubBlock<74>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t sub, uint8_t* codes) {
        for (size_t group = 0; group < 4; ++group) {
            const auto word = load<uint16_t>(block + 2 + 8 * sub + 2 * group);
            storeSigned(levelsOf(iq2XsGrid[word & 511]), withParity(word >> 9), codes + 8 * group);
        }
        return twoCentredScales(unit, block[66 + sub]);
    });
}

void iq2Xxs(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachSubBlock<66>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t sub, uint8_t* codes) {
        const uint8_t* indices = block + 2 + 8 * sub;
        const auto word = load<uint32_t>(indices + 4);
        for (size_t group = 0; group < 4; ++group)
            storeSigned(levelsOf(iq2XxsGrid[indices[group]]), withParity(bitField(word, group, 7)), codes + 8 * group);
        return twice(centredScale(unit, bitField(word, 7, 4), 0.25F));
    });
}

void iq1S(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachSubBlock<50>(blocks, values, blockCount, [](const uint8_t* block, float unit, size_t sub, uint8_t* codes) {
        const auto word = load<uint16_t>(block + 34 + 2 * sub);
        for (size_t group = 0; group < 4; ++group)
            storeShifted(block[2 + 4 * sub + group] + 256 * bitField(word, group, 3), word >= 0x8000,
                         codes + 8 * group);
        return twice(oddScale(unit, bitField(word, 4, 3)) / 8);
    });
}

void iq1M(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256, 16>, 56>({}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        // The scale unit is spread over the top nibbles of the four words of scales.
        const auto scales = load<std::array<uint16_t, 4>>(block + 48);
        int unitBits = 0;
        for (size_t word = 0; word < 4; ++word)
            unitBits |= (scales[word] >> 12) << 4 * word;
        const float unit = halfToFloat(static_cast<uint16_t>(unitBits));
        for (size_t sub = 0; sub < 16; ++sub) {
            out.scales[sub] = oddScale(unit, bitField(scales[sub / 4], sub % 4, 3)) / 8;
            for (size_t half = 0; half < 2; ++half) {
                const int high = bitField(block[32 + sub], half, 4);
                storeShifted(block[2 * sub + half] + 256 * (high & 7), high >= 8, &out.codes[16 * sub + 8 * half]);
            }
        }
    });
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

WS_DISPATCH_DECODER(iq3S)
WS_DISPATCH_DECODER(iq3Xxs)
WS_DISPATCH_DECODER(iq2S)
WS_DISPATCH_DECODER(iq2Xs)
WS_DISPATCH_DECODER(iq2Xxs)
WS_DISPATCH_DECODER(iq1S)
WS_DISPATCH_DECODER(iq1M)

} // namespace ws
#endif
