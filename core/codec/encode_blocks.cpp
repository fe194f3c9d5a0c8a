// The second half of encoding: laying a block's numbers out in bytes. The decoders describe the same layouts.

#include "core/codec/batches.h"
#include "core/codec/bit_fields.h"
#include "core/codec/blocks.h"
#include "core/codec/kernels.h"
#include "core/codec/searches.h"

#include <numeric>

namespace ws::encode {
namespace {

using fit::Numbers;

/// One block's share of a batch's numbers.
struct Block {
    const uint8_t* codes;
    float scaleUnit;
    const Numbers& numbers;
    size_t index;

    float offsetUnit() const { return numbers.offsetUnits[index]; }

    template <size_t Count>
    std::array<uint8_t, Count> scaleCodes(int bias = 0) const {
        return bytesOf<Count>(numbers.scaleCodes, bias);
    }

    template <size_t Count>
    std::array<uint8_t, Count> offsetCodes() const {
        return bytesOf<Count>(numbers.offsetCodes, 0);
    }

    template <size_t Count>
    std::array<uint8_t, Count> bytesOf(const Numbers::PerSubBlock& from, int bias) const {
        std::array<uint8_t, Count> bytes;
        for (size_t i = 0; i < Count; ++i)
            bytes[i] = static_cast<uint8_t>(static_cast<int>(from[index * Count + i]) + bias);
        return bytes;
    }
};

template <size_t Size, size_t BlockBytes, typename Fit, typename Pack>
void encodeWith(Weights weights, uint8_t* blocks, size_t blockCount, Fit fitBatch, Pack pack) {
    Numbers numbers;
    forEachBatch<Size>(weights, blockCount, [&](Weights batch, size_t first, size_t count) {
        fitBatch(batch, numbers);
        for (size_t i = 0; i < count; ++i)
            pack(Block{&numbers.codes[i * Size], numbers.scaleUnits[i], numbers, i}, blocks + (first + i) * BlockBytes);
    });
}

auto searching(const fit::Symmetric& type) {
    return [&type](Weights batch, Numbers& numbers) { fit::symmetric(type, batch, numbers); };
}

auto searching(const fit::Affine& type) {
    return [&type](Weights batch, Numbers& numbers) { fit::affine(type, batch, numbers); };
}

/// Without importance these types follow ggml's formula; with it they search.
auto aroundZero(const fit::Symmetric& type) {
    return [&type](Weights batch, Numbers& numbers) {
        if (batch.importance)
            fit::symmetric(type, batch, numbers);
        else
            fit::aroundZero(batch.values, -type.lowestLevel, numbers);
    };
}

auto overRange(const fit::Affine& type) {
    return [&type](Weights batch, Numbers& numbers) {
        if (!batch.importance) {
            fit::overRange(batch.values, type.topCode, numbers);
            return;
        }
        fit::affine(type, batch, numbers);
        // These two types add their offset.
        for (float& offset : std::span(numbers.offsetUnits).first(fit::batchSize / type.blockSize))
            offset = -offset;
    };
}

void packSixBitScales(const Block& block, uint8_t* out) {
    const auto scales = block.scaleCodes<8>();
    const auto offsets = block.offsetCodes<8>();
    storeHalf(block.scaleUnit, out);
    storeHalf(block.offsetUnit(), out + 2);
    for (size_t i = 0; i < 4; ++i) {
        out[4 + i] = scales[i] | (scales[i + 4] >> 4) << 6;
        out[8 + i] = offsets[i] | (offsets[i + 4] >> 4) << 6;
        out[12 + i] = (scales[i + 4] & 15) | offsets[i + 4] << 4;
    }
}

/// Packs `Digits` runs of `Count` trits as fractions of 256, the first run in the most significant place.
template <size_t Count, size_t Digits>
void packTrits(const uint8_t* __restrict codes, uint8_t* __restrict bytes) {
    for (size_t i = 0; i < Count; ++i) {
        uint16_t number = 0;
        for (size_t digit = 0; digit < 5; ++digit)
            number = 3 * number + (digit < Digits ? codes[digit * Count + i] : 0);
        bytes[i] = static_cast<uint16_t>(number * 256 + 242) / 243;
    }
}

int sumOfSigned(const uint8_t* codes, size_t count) {
    return std::accumulate(codes, codes + count, 0,
                           [](int sum, uint8_t code) { return sum + static_cast<int8_t>(code); });
}

void fitBytes(Weights batch, Numbers& numbers) {
    fit::bytesOf32(batch.values, numbers);
}

constexpr auto packScaleAndNibbles = [](const Block& block, uint8_t* out) {
    storeHalf(block.scaleUnit, out);
    Fields<32, 16, 4>::pack(block.codes, out + 2);
};

} // namespace

void q8Zero(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<32, 34>(weights, blocks, blockCount, fitBytes, [](const Block& block, uint8_t* out) {
        storeHalf(block.scaleUnit, out);
        std::memcpy(out + 2, block.codes, 32);
    });
}

void q8One(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<32, 36>(weights, blocks, blockCount, fitBytes, [](const Block& block, uint8_t* out) {
        storeHalf(block.scaleUnit, out);
        storeHalf(static_cast<float>(sumOfSigned(block.codes, 32)) * block.scaleUnit, out + 2);
        std::memcpy(out + 4, block.codes, 32);
    });
}

void q8K(Weights weights, uint8_t* blocks, size_t blockCount) {
    const auto fitBatch = [](Weights batch, Numbers& numbers) { fit::bytesOf256(batch.values, numbers); };
    encodeWith<256, 292>(weights, blocks, blockCount, fitBatch, [](const Block& block, uint8_t* out) {
        store(block.scaleUnit, out);
        std::memcpy(out + 4, block.codes, 256);
        for (size_t sub = 0; sub < 16; ++sub)
            store<int16_t>(sumOfSigned(block.codes + 16 * sub, 16), out + 260 + 2 * sub);
    });
}

void q6K(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<256, 210>(weights, blocks, blockCount, searching(searches::q6K), [](const Block& block, uint8_t* out) {
        Fields<256, 64, 4>::pack(block.codes, out);
        Fields<256, 32, 2, 4>::pack(block.codes, out + 128);
        std::ranges::copy(block.scaleCodes<16>(), out + 192);
        storeHalf(block.scaleUnit, out + 208);
    });
}

void q5K(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<256, 176>(weights, blocks, blockCount, searching(searches::q5K), [](const Block& block, uint8_t* out) {
        packSixBitScales(block, out);
        Fields<256, 32, 1, 4>::pack(block.codes, out + 16);
        Fields<256, 32, 4>::pack(block.codes, out + 48);
    });
}

void q5One(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<32, 24>(weights, blocks, blockCount, overRange(searches::q5One), [](const Block& block, uint8_t* out) {
        storeHalf(block.scaleUnit, out);
        storeHalf(block.offsetUnit(), out + 2);
        Fields<32, 1, 1, 4>::pack(block.codes, out + 4);
        Fields<32, 16, 4>::pack(block.codes, out + 8);
    });
}

void q5Zero(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<32, 22>(weights, blocks, blockCount, aroundZero(searches::q5Zero), [](const Block& block, uint8_t* out) {
        storeHalf(block.scaleUnit, out);
        Fields<32, 1, 1, 4>::pack(block.codes, out + 2);
        Fields<32, 16, 4>::pack(block.codes, out + 6);
    });
}

void q4K(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<256, 144>(weights, blocks, blockCount, searching(searches::q4K), [](const Block& block, uint8_t* out) {
        packSixBitScales(block, out);
        Fields<256, 32, 4>::pack(block.codes, out + 16);
    });
}

void q4One(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<32, 20>(weights, blocks, blockCount, overRange(searches::q4One), [](const Block& block, uint8_t* out) {
        storeHalf(block.scaleUnit, out);
        storeHalf(block.offsetUnit(), out + 2);
        Fields<32, 16, 4>::pack(block.codes, out + 4);
    });
}

void q4Zero(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<32, 18>(weights, blocks, blockCount, aroundZero(searches::q4Zero), packScaleAndNibbles);
}

void iq4Nl(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<32, 18>(weights, blocks, blockCount, searching(searches::iq4Nl), packScaleAndNibbles);
}

void iq4Xs(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<256, 136>(weights, blocks, blockCount, searching(searches::iq4Xs), [](const Block& block, uint8_t* out) {
        const auto scales = block.scaleCodes<8>(32);
        storeHalf(block.scaleUnit, out);
        Fields<8, 1, 2, 4>::pack(scales.data(), out + 2);
        Fields<8, 1, 4>::pack(scales.data(), out + 4);
        Fields<256, 16, 4>::pack(block.codes, out + 8);
    });
}

void nvfp4(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<64, 36>(weights, blocks, blockCount, fit::nvfp4, [](const Block& block, uint8_t* out) {
        std::ranges::copy(block.scaleCodes<4>(), out);
        Fields<64, 8, 4>::pack(block.codes, out + 4);
    });
}

void mxfp4(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<32, 17>(weights, blocks, blockCount, fit::mxfp4, [](const Block& block, uint8_t* out) {
        out[0] = block.scaleCodes<1>().front();
        Fields<32, 16, 4>::pack(block.codes, out + 1);
    });
}

void q3K(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<256, 110>(weights, blocks, blockCount, searching(searches::q3K), [](const Block& block, uint8_t* out) {
        const auto scales = block.scaleCodes<16>(32);
        Fields<256, 32, 1, 2>::pack(block.codes, out);
        Fields<256, 32, 2>::pack(block.codes, out + 32);
        Fields<16, 8, 4>::pack(scales.data(), out + 96);
        Fields<16, 4, 2, 4>::pack(scales.data(), out + 104);
        storeHalf(block.scaleUnit, out + 108);
    });
}

void q2K(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<256, 84>(weights, blocks, blockCount, searching(searches::q2K), [](const Block& block, uint8_t* out) {
        std::ranges::transform(block.scaleCodes<16>(), block.offsetCodes<16>(), out,
                               [](uint8_t scale, uint8_t offset) { return scale | offset << 4; });
        Fields<256, 32, 2>::pack(block.codes, out + 16);
        storeHalf(block.scaleUnit, out + 80);
        storeHalf(block.offsetUnit(), out + 82);
    });
}

void tq2Zero(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<256, 66>(weights, blocks, blockCount, fit::ternary, [](const Block& block, uint8_t* out) {
        Fields<256, 32, 2>::pack(block.codes, out);
        storeHalf(block.scaleUnit, out + 64);
    });
}

void tq1Zero(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<256, 54>(weights, blocks, blockCount, fit::ternary, [](const Block& block, uint8_t* out) {
        packTrits<32, 5>(block.codes, out);
        packTrits<16, 5>(block.codes + 160, out + 32);
        packTrits<4, 4>(block.codes + 240, out + 48);
        storeHalf(block.scaleUnit, out + 52);
    });
}

void q1Zero(Weights weights, uint8_t* blocks, size_t blockCount) {
    encodeWith<128, 18>(weights, blocks, blockCount, fit::binary, [](const Block& block, uint8_t* out) {
        storeHalf(block.scaleUnit, out);
        Fields<128, 1, 1>::pack(block.codes, out + 2);
    });
}

} // namespace ws::encode
