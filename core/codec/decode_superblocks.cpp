// The K and ternary types: 256 values, in sub-blocks of 16 or 32.

#include "core/codec/blocks.h"
#include "core/codec/kernels.h"

#include <array>

namespace ws::decode {
namespace {

/// Where the 16 two-bit codes of a sub-block are: 32 bytes hold four runs of 32 values, one in each pair of bits.
struct TwoBitCodes {
    TwoBitCodes(const uint8_t* codes, size_t subBlock)
        : bytes(codes + 32 * (subBlock / 8) + 16 * (subBlock % 2)), field(subBlock % 8 / 2) {}

    int operator[](size_t i) const { return bitField(bytes[i], field, 2); }

    const uint8_t* bytes;
    size_t field;
};

/// Q4_K and Q5_K: eight 6-bit scales and eight 6-bit offsets in twelve bytes, then the low four bits of each code.
template <typename HighBit>
void withSixBitScales(const uint8_t* block, const uint8_t* nibbles, float* out, HighBit highBit) {
    const uint8_t* packed = block + 4;
    const float scaleUnit = loadHalf(block);
    const float offsetUnit = loadHalf(block + 2);
    for (size_t sub = 0; sub < 8; ++sub) {
        const int scaleCode = sub < 4 ? packed[sub] & 63 : (packed[sub + 4] & 15) | (packed[sub - 4] >> 6) << 4;
        const int offsetCode = sub < 4 ? packed[sub + 4] & 63 : (packed[sub + 4] >> 4) | (packed[sub] >> 6) << 4;
        const float scale = scaleUnit * static_cast<float>(scaleCode);
        const float offset = offsetUnit * static_cast<float>(offsetCode);
        for (size_t i = 0; i < 32; ++i) {
            const int code = bitField(nibbles[32 * (sub / 2) + i], sub % 2, 4) + 16 * highBit(sub, i);
            out[32 * sub + i] = scale * static_cast<float>(code) - offset;
        }
    }
}

/// Unpacks `digits` base-3 digits from each of `count` bytes, which store them as a fraction of 256.
float* fromTrits(const uint8_t* bytes, size_t count, size_t digits, float scale, float* out) {
    constexpr std::array powers{1, 3, 9, 27, 81};
    for (size_t digit = 0; digit < digits; ++digit) {
        for (size_t i = 0; i < count; ++i)
            *out++ = static_cast<float>((((bytes[i] * powers[digit]) & 255) * 3 >> 8) - 1) * scale;
    }
    return out;
}

} // namespace

void q8K(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 292>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const auto scale = load<float>(block);
        for (size_t i = 0; i < 256; ++i)
            out[i] = scale * static_cast<float>(static_cast<int8_t>(block[4 + i]));
    });
}

void q6K(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 210>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float unit = loadHalf(block + 208);
        for (size_t sub = 0; sub < 16; ++sub) {
            const float scale = unit * static_cast<float>(static_cast<int8_t>(block[192 + sub]));
            const uint8_t* low = block + 64 * (sub / 8) + 16 * (sub % 4);
            const TwoBitCodes high(block + 128, sub);
            for (size_t i = 0; i < 16; ++i)
                out[16 * sub + i] = scale * static_cast<float>(bitField(low[i], sub % 8 / 4, 4) + 16 * high[i] - 32);
        }
    });
}

void q5K(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 176>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        withSixBitScales(block, block + 48, out, [=](size_t sub, size_t i) { return bitField(block[16 + i], sub, 1); });
    });
}

void q4K(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 144>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        withSixBitScales(block, block + 16, out, [](size_t, size_t) { return 0; });
    });
}

void q3K(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 110>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float unit = loadHalf(block + 108);
        for (size_t sub = 0; sub < 16; ++sub) {
            const int scaleCode =
                bitField(block[96 + sub % 8], sub / 8, 4) + 16 * bitField(block[104 + sub % 4], sub / 4, 2);
            const float scale = unit * static_cast<float>(scaleCode - 32);
            const TwoBitCodes low(block + 32, sub);
            const uint8_t* high = block + 16 * (sub % 2);
            for (size_t i = 0; i < 16; ++i)
                out[16 * sub + i] = scale * static_cast<float>(low[i] + 4 * bitField(high[i], sub / 2, 1) - 4);
        }
    });
}

void q2K(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 84>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scaleUnit = loadHalf(block + 80);
        const float offsetUnit = loadHalf(block + 82);
        for (size_t sub = 0; sub < 16; ++sub) {
            const float scale = scaleUnit * static_cast<float>(block[sub] & 15);
            const float offset = offsetUnit * static_cast<float>(block[sub] >> 4);
            const TwoBitCodes codes(block + 16, sub);
            for (size_t i = 0; i < 16; ++i)
                out[16 * sub + i] = scale * static_cast<float>(codes[i]) - offset;
        }
    });
}

void tq2Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 66>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block + 64);
        for (size_t sub = 0; sub < 16; ++sub) {
            const TwoBitCodes codes(block, sub);
            for (size_t i = 0; i < 16; ++i)
                out[16 * sub + i] = static_cast<float>(codes[i] - 1) * scale;
        }
    });
}

void tq1Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<256, 54>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block + 52);
        out = fromTrits(block, 32, 5, scale, out);
        out = fromTrits(block + 32, 16, 5, scale, out);
        fromTrits(block + 48, 4, 4, scale, out);
    });
}

} // namespace ws::decode
