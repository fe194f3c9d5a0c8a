// The block types that store a code for each value.

#include "core/codec/bit_fields.h"
#include "core/codec/blocks.h"
#include "core/codec/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/decode_blocks.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/expand-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

constexpr Levels withOffsets{.hasOffsets = true};
constexpr Levels iq4{.table = &iq4Levels};

constexpr auto unpackScaleAndNibbles = [](const uint8_t* block, auto& out) {
    out.scales[0] = loadHalf(block);
    Fields<32, 16, 4>::unpack(block + 2, out.codes.data());
};

template <size_t Count>
HWY_INLINE void setScales(Unpacked<256, Count>& out, float unit, const uint8_t* codes, int zeroCode) {
    for (size_t sub = 0; sub < Count; ++sub)
        out.scales[sub] = unit * static_cast<float>(static_cast<int8_t>(codes[sub]) - zeroCode);
}

/// Q4_K and Q5_K: two units, then eight 6-bit scales and eight 6-bit offsets in twelve bytes.
HWY_INLINE void unpackSixBitScales(const uint8_t* block, Unpacked<256, 8>& out) {
    const uint8_t* packed = block + 4;
    const float scaleUnit = loadHalf(block);
    const float offsetUnit = loadHalf(block + 2);
    for (size_t sub = 0; sub < 8; ++sub) {
        const int scaleCode = sub < 4 ? packed[sub] & 63 : (packed[sub + 4] & 15) | (packed[sub - 4] >> 6) << 4;
        const int offsetCode = sub < 4 ? packed[sub + 4] & 63 : (packed[sub + 4] >> 4) | (packed[sub] >> 6) << 4;
        out.scales[sub] = scaleUnit * static_cast<float>(scaleCode);
        out.offsets[sub] = offsetUnit * static_cast<float>(offsetCode);
    }
}

/// Unpacks `Digits` base-3 digits from each of `Count` bytes, which store them as a fraction of 256.
template <size_t Count, size_t Digits>
HWY_INLINE void unpackTrits(const uint8_t* __restrict bytes, uint8_t* __restrict codes) {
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

void q8Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<32>, 34>({}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = loadHalf(block);
        std::memcpy(out.codes.data(), block + 2, 32);
    });
}

// The second half float is the block's sum, which only dot products use.
void q8One(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<32>, 36>({}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = loadHalf(block);
        std::memcpy(out.codes.data(), block + 4, 32);
    });
}

void q8K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256>, 292>({}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = load<float>(block);
        std::memcpy(out.codes.data(), block + 4, 256);
    });
}

void q6K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256, 16>, 210>({32}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        Fields<256, 64, 4>::unpack(block, out.codes.data());
        Fields<256, 32, 2, 4>::unpack(block + 128, out.codes.data());
        setScales(out, loadHalf(block + 208), block + 192, 0);
    });
}

void q5K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256, 8>, 176>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        unpackSixBitScales(block, out);
        Fields<256, 32, 4>::unpack(block + 48, out.codes.data());
        Fields<256, 32, 1, 4>::unpack(block + 16, out.codes.data());
    });
}

void q5One(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<32>, 24>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = loadHalf(block);
        out.offsets[0] = -loadHalf(block + 2);
        Fields<32, 16, 4>::unpack(block + 8, out.codes.data());
        Fields<32, 1, 1, 4>::unpack(block + 4, out.codes.data());
    });
}

void q5Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<32>, 22>({16}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = loadHalf(block);
        Fields<32, 16, 4>::unpack(block + 6, out.codes.data());
        Fields<32, 1, 1, 4>::unpack(block + 2, out.codes.data());
    });
}

void q4K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256, 8>, 144>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        unpackSixBitScales(block, out);
        Fields<256, 32, 4>::unpack(block + 16, out.codes.data());
    });
}

void q4One(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<32>, 20>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = loadHalf(block);
        out.offsets[0] = -loadHalf(block + 2);
        Fields<32, 16, 4>::unpack(block + 4, out.codes.data());
    });
}

void q4Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<32>, 18>({8}, blocks, values, blockCount, unpackScaleAndNibbles);
}

void iq4Nl(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<32>, 18>(iq4, blocks, values, blockCount, unpackScaleAndNibbles);
}

void iq4Xs(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256, 8>, 136>(iq4, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        std::array<uint8_t, 8> scales;
        Fields<8, 1, 4>::unpack(block + 4, scales.data());
        Fields<8, 1, 2, 4>::unpack(block + 2, scales.data());
        setScales(out, loadHalf(block), scales.data(), 32);
        Fields<256, 16, 4>::unpack(block + 8, out.codes.data());
    });
}

void q3K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256, 16>, 110>({4}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        Fields<256, 32, 2>::unpack(block + 32, out.codes.data());
        Fields<256, 32, 1, 2>::unpack(block, out.codes.data());
        std::array<uint8_t, 16> scales;
        Fields<16, 8, 4>::unpack(block + 96, scales.data());
        Fields<16, 4, 2, 4>::unpack(block + 104, scales.data());
        setScales(out, loadHalf(block + 108), scales.data(), 32);
    });
}

void q2K(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256, 16>, 84>(withOffsets, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        const float scaleUnit = loadHalf(block + 80);
        const float offsetUnit = loadHalf(block + 82);
        for (size_t sub = 0; sub < 16; ++sub) {
            out.scales[sub] = scaleUnit * static_cast<float>(block[sub] & 15);
            out.offsets[sub] = offsetUnit * static_cast<float>(block[sub] >> 4);
        }
        Fields<256, 32, 2>::unpack(block + 16, out.codes.data());
    });
}

void q2Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<64>, 18>({1}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = loadHalf(block);
        Fields<64, 1, 2>::unpack(block + 2, out.codes.data());
    });
}

void tq2Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256>, 66>({1}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        Fields<256, 32, 2>::unpack(block, out.codes.data());
        out.scales[0] = loadHalf(block + 64);
    });
}

void tq1Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<256>, 54>({1}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        unpackTrits<32, 5>(block, out.codes.data());
        unpackTrits<16, 5>(block + 32, &out.codes[160]);
        unpackTrits<4, 4>(block + 48, &out.codes[240]);
        out.scales[0] = loadHalf(block + 52);
    });
}

void q1Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<128>, 18>({0.5F}, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = 2 * loadHalf(block);
        Fields<128, 1, 1>::unpack(block + 2, out.codes.data());
    });
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

WS_DISPATCH_DECODER(q8Zero)
WS_DISPATCH_DECODER(q8One)
WS_DISPATCH_DECODER(q8K)
WS_DISPATCH_DECODER(q6K)
WS_DISPATCH_DECODER(q5K)
WS_DISPATCH_DECODER(q5One)
WS_DISPATCH_DECODER(q5Zero)
WS_DISPATCH_DECODER(q4K)
WS_DISPATCH_DECODER(q4One)
WS_DISPATCH_DECODER(q4Zero)
WS_DISPATCH_DECODER(iq4Nl)
WS_DISPATCH_DECODER(iq4Xs)
WS_DISPATCH_DECODER(q3K)
WS_DISPATCH_DECODER(q2K)
WS_DISPATCH_DECODER(q2Zero)
WS_DISPATCH_DECODER(tq2Zero)
WS_DISPATCH_DECODER(tq1Zero)
WS_DISPATCH_DECODER(q1Zero)

} // namespace ws
#endif
