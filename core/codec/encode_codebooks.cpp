// The second half of encoding IQ1, IQ2 and IQ3. decode_codebooks.cpp describes the same layouts.

#include "core/codec/batches.h"
#include "core/codec/bit_fields.h"
#include "core/codec/blocks.h"
#include "core/codec/kernels.h"
#include "core/codec/searches.h"

namespace ws::encode {
namespace {

/// One block's share of a batch's numbers.
struct PointBlock {
    const uint16_t* indices;
    const uint8_t* signs;
    const uint8_t* scaleCodes;
    float unit;

    void storeLowBytes(size_t first, size_t count, uint8_t* out) const { std::copy_n(indices + first, count, out); }

    /// The bits above the low byte of `count` indices, `width` for each.
    uint32_t highBits(size_t first, size_t count, size_t width) const {
        uint32_t bits = 0;
        for (size_t i = 0; i < count; ++i)
            bits |= (indices[first + i] >> 8U) << i * width;
        return bits;
    }

    /// Seven signs of every eight in a sub-block of 32, and then its scale code.
    uint32_t signsAndScale(size_t sub) const {
        uint32_t word = uint32_t{scaleCodes[sub]} << 28;
        for (size_t octet = 0; octet < 4; ++octet)
            word |= (signs[4 * sub + octet] & 127U) << 7 * octet;
        return word;
    }
};

template <const fit::Codebook& Book, size_t BlockBytes, typename Pack>
void encodePoints(Weights weights, uint8_t* blocks, size_t blockCount, Pack pack) {
    static_assert(Book.trials.size() <= fit::Codebook::mostTrials);
    static const PointTable table(Book.points, Book.width);
    fit::Points points;
    forEachBatch<256>(weights, blockCount, [&](Weights batch, size_t first, size_t count) {
        fit::codebook(Book, table, batch, points);
        for (size_t i = 0; i < count; ++i) {
            const PointBlock block{&points.indices[i * 256 / Book.width], &points.signs[i * 32],
                                   &points.scaleCodes[i * 256 / Book.subBlockSize], points.units[i]};
            pack(block, blocks + (first + i) * BlockBytes);
        }
    });
}

} // namespace

void iq3S(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodePoints<searches::iq3S, 110>(weights, blocks, blockCount, [](const PointBlock& block, uint8_t* out) {
        storeHalf(block.unit, out);
        block.storeLowBytes(0, 64, out + 2);
        for (size_t sub = 0; sub < 8; ++sub)
            out[66 + sub] = block.highBits(8 * sub, 8, 1);
        std::copy_n(block.signs, 32, out + 74);
        Fields<8, 1, 4>::pack(block.scaleCodes, out + 106);
    });
}

void iq3Xxs(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodePoints<searches::iq3Xxs, 98>(weights, blocks, blockCount, [](const PointBlock& block, uint8_t* out) {
        storeHalf(block.unit, out);
        block.storeLowBytes(0, 64, out + 2);
        for (size_t sub = 0; sub < 8; ++sub)
            store(block.signsAndScale(sub), out + 66 + 4 * sub);
    });
}

void iq2S(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodePoints<searches::iq2S, 82>(weights, blocks, blockCount, [](const PointBlock& block, uint8_t* out) {
        storeHalf(block.unit, out);
        block.storeLowBytes(0, 32, out + 2);
        std::copy_n(block.signs, 32, out + 34);
        for (size_t sub = 0; sub < 8; ++sub)
            out[66 + sub] = block.highBits(4 * sub, 4, 2);
        Fields<16, 1, 4>::pack(block.scaleCodes, out + 74);
    });
}

void iq2Xs(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodePoints<searches::iq2Xs, 74>(weights, blocks, blockCount, [](const PointBlock& block, uint8_t* out) {
        storeHalf(block.unit, out);
        for (size_t octet = 0; octet < 32; ++octet)
            store<uint16_t>(block.indices[octet] | block.signs[octet] << 9, out + 2 + 2 * octet);
        Fields<16, 1, 4>::pack(block.scaleCodes, out + 66);
    });
}

void iq2Xxs(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodePoints<searches::iq2Xxs, 66>(weights, blocks, blockCount, [](const PointBlock& block, uint8_t* out) {
        storeHalf(block.unit, out);
        for (size_t sub = 0; sub < 8; ++sub) {
            block.storeLowBytes(4 * sub, 4, out + 2 + 8 * sub);
            store(block.signsAndScale(sub), out + 6 + 8 * sub);
        }
    });
}

void iq1M(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodePoints<searches::iq1M, 56>(weights, blocks, blockCount, [](const PointBlock& block, uint8_t* out) {
        block.storeLowBytes(0, 32, out);
        for (size_t sub = 0; sub < 16; ++sub)
            out[32 + sub] = block.highBits(2 * sub, 2, 4) | block.signs[2 * sub] << 3 | block.signs[2 * sub + 1] << 7;
        for (size_t word = 0; word < 4; ++word) {
            int bits = bitField(floatToHalf(block.unit), word, 4) << 12;
            for (size_t sub = 0; sub < 4; ++sub)
                bits |= block.scaleCodes[4 * word + sub] << 3 * sub;
            store<uint16_t>(bits, out + 48 + 2 * word);
        }
    });
}

void iq1S(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodePoints<searches::iq1S, 50>(weights, blocks, blockCount, [](const PointBlock& block, uint8_t* out) {
        storeHalf(block.unit, out);
        block.storeLowBytes(0, 32, out + 2);
        for (size_t sub = 0; sub < 8; ++sub) {
            store<uint16_t>(block.highBits(4 * sub, 4, 3) | block.scaleCodes[sub] << 12 | block.signs[4 * sub] << 15,
                            out + 34 + 2 * sub);
        }
    });
}

} // namespace ws::encode
