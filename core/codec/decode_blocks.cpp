// The block types that store a code for each value.

#include "core/codec/bit_fields.h"
#include "core/codec/expand.h"
#include "core/codec/kernels.h"

namespace ws::decode {
namespace {

constexpr Levels withOffsets{.hasOffsets = true};
constexpr Levels iq4{.table = &iq4Levels};

constexpr auto unpackScaleAndNibbles = [](const uint8_t* block, UnpackedBlock<32> out) {
    out.setScale(loadHalf(block));
    Fields<32, 16, 4>::unpack(block + 2, out.codes);
};

template <size_t Count>
void setScales(UnpackedBlock<256> out, float unit, const uint8_t* codes, int zeroCode) {
    for (size_t sub = 0; sub < Count; ++sub)
        out.setScale<Count>(unit * static_cast<float>(static_cast<int8_t>(codes[sub]) - zeroCode), sub);
}

/// Q4_K and Q5_K: two units, then eight 6-bit scales and eight 6-bit offsets in twelve bytes.
void unpackSixBitScales(const uint8_t* block, UnpackedBlock<256> out) {
    const uint8_t* packed = block + 4;
    const float scaleUnit = loadHalf(block);
    const float offsetUnit = loadHalf(block + 2);
    for (size_t sub = 0; sub < 8; ++sub) {
        const int scaleCode = sub < 4 ? packed[sub] & 63 : (packed[sub + 4] & 15) | (packed[sub - 4] >> 6) << 4;
        const int offsetCode = sub < 4 ? packed[sub + 4] & 63 : (packed[sub + 4] >> 4) | (packed[sub] >> 6) << 4;
        out.setScale<8>(scaleUnit * static_cast<float>(scaleCode), sub);
        out.setOffset<8>(offsetUnit * static_cast<float>(offsetCode), sub);
    }
}

/// Unpacks `Digits` base-3 digits from each of `Count` bytes, which store them as a fraction of 256.
template <size_t Count, size_t Digits>
void unpackTrits(const uint8_t* __restrict bytes, uint8_t* __restrict codes) {
    std::array<uint16_t, Count> rests;
    std::copy_n(bytes, Count, rests.begin());
    for (size_t digit = 0; digit < Digits; ++digit) {
#pragma GCC unroll 1 // unrolled, it is not vectorised
        for (size_t i = 0; i < Count; ++i) {
            rests[i] = (rests[i] & 255) * 3;
            codes[digit * Count + i] = rests[i] >> 8;
        }
    }
}

} // namespace

void q8Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<32, 34>({}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<32> out) {
        out.setScale(loadHalf(block));
        std::memcpy(out.codes, block + 2, 32);
    });
}

// The second half float is the block's sum, which only dot products use.
void q8One(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<32, 36>({}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<32> out) {
        out.setScale(loadHalf(block));
        std::memcpy(out.codes, block + 4, 32);
    });
}

void q8K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 292>({}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        out.setScale(load<float>(block));
        std::memcpy(out.codes, block + 4, 256);
    });
}

void q6K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 210>({32}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        Fields<256, 64, 4>::unpack(block, out.codes);
        Fields<256, 32, 2, 4>::unpack(block + 128, out.codes);
        setScales<16>(out, loadHalf(block + 208), block + 192, 0);
    });
}

void q5K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 176>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        unpackSixBitScales(block, out);
        Fields<256, 32, 4>::unpack(block + 48, out.codes);
        Fields<256, 32, 1, 4>::unpack(block + 16, out.codes);
    });
}

void q5One(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<32, 24>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<32> out) {
        out.setScale(loadHalf(block));
        out.setOffset(-loadHalf(block + 2));
        Fields<32, 16, 4>::unpack(block + 8, out.codes);
        Fields<32, 1, 1, 4>::unpack(block + 4, out.codes);
    });
}

void q5Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<32, 22>({16}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<32> out) {
        out.setScale(loadHalf(block));
        Fields<32, 16, 4>::unpack(block + 6, out.codes);
        Fields<32, 1, 1, 4>::unpack(block + 2, out.codes);
    });
}

void q4K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 144>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        unpackSixBitScales(block, out);
        Fields<256, 32, 4>::unpack(block + 16, out.codes);
    });
}

void q4One(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<32, 20>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<32> out) {
        out.setScale(loadHalf(block));
        out.setOffset(-loadHalf(block + 2));
        Fields<32, 16, 4>::unpack(block + 4, out.codes);
    });
}

void q4Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<32, 18>({8}, blocks, values, blockCount, unpackScaleAndNibbles);
}

void iq4Nl(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<32, 18>(iq4, blocks, values, blockCount, unpackScaleAndNibbles);
}

void iq4Xs(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 136>(iq4, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        std::array<uint8_t, 8> scales;
        Fields<8, 1, 4>::unpack(block + 4, scales.data());
        Fields<8, 1, 2, 4>::unpack(block + 2, scales.data());
        setScales<8>(out, loadHalf(block), scales.data(), 32);
        Fields<256, 16, 4>::unpack(block + 8, out.codes);
    });
}

void q3K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 110>({4}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        Fields<256, 32, 2>::unpack(block + 32, out.codes);
        Fields<256, 32, 1, 2>::unpack(block, out.codes);
        std::array<uint8_t, 16> scales;
        Fields<16, 8, 4>::unpack(block + 96, scales.data());
        Fields<16, 4, 2, 4>::unpack(block + 104, scales.data());
        setScales<16>(out, loadHalf(block + 108), scales.data(), 32);
    });
}

void q2K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 84>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        const float scaleUnit = loadHalf(block + 80);
        const float offsetUnit = loadHalf(block + 82);
        for (size_t sub = 0; sub < 16; ++sub) {
            out.setScale<16>(scaleUnit * static_cast<float>(block[sub] & 15), sub);
            out.setOffset<16>(offsetUnit * static_cast<float>(block[sub] >> 4), sub);
        }
        Fields<256, 32, 2>::unpack(block + 16, out.codes);
    });
}

void q2Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<64, 18>({1}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<64> out) {
        out.setScale(loadHalf(block));
        Fields<64, 1, 2>::unpack(block + 2, out.codes);
    });
}

void tq2Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 66>({1}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        Fields<256, 32, 2>::unpack(block, out.codes);
        out.setScale(loadHalf(block + 64));
    });
}

void tq1Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<256, 54>({1}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<256> out) {
        unpackTrits<32, 5>(block, out.codes);
        unpackTrits<16, 5>(block + 32, out.codes + 160);
        unpackTrits<4, 4>(block + 48, out.codes + 240);
        out.setScale(loadHalf(block + 52));
    });
}

void q1Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<128, 18>({0.5F}, blocks, values, blockCount, [](const uint8_t* block, UnpackedBlock<128> out) {
        out.setScale(2 * loadHalf(block));
        Fields<128, 1, 1>::unpack(block + 2, out.codes);
    });
}

} // namespace ws::decode
