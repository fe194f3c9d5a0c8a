// Floats of eight bits and fewer, alone or in scaled blocks.

#include "core/codec/bit_fields.h"
#include "core/codec/small_floats.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/decode_small_floats.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/expand-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

constexpr Levels fp4{.table = &small_floats::doubledE2m1};

void mxfp4(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<32>, 17>(fp4, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        out.scales[0] = small_floats::powerOfTwo(block[0] - 128);
        Fields<32, 16, 4>::unpack(block + 1, out.codes.data());
    });
}

void nvfp4(const uint8_t* blocks, float* values, size_t blockCount) {
    decodeWith<Unpacked<64, 4>, 36>(fp4, blocks, values, blockCount, [](const uint8_t* block, auto& out) {
        for (size_t sub = 0; sub < 4; ++sub) {
            out.scales[sub] = small_floats::halvedUe4m3[block[sub]];
            // In one store, since a load that spans two recent ones has to wait for them.
            const auto nibbles = load<uint64_t>(block + 4 + 8 * sub);
            store(TwoIntegers{nibbles, nibbles >> 4} & 15 * lowestBits, &out.codes[16 * sub]);
        }
    });
}

/// Whole checkpoints are in this type, so it is worth more than a table.
void f8e4m3(const uint8_t* blocks, float* values, size_t blockCount) {
    size_t at = 0;
    for (; at + lanes <= blockCount; at += lanes) {
        const WordVector byte = hn::PromoteTo(Words(), hn::LoadU(Codes(), blocks + at));
        const WordVector bits = byte & word(0x7F);
        const WordVector subnormal = hn::BitCast(Words(), hn::ConvertTo(Floats(), bits) * all(0x1p-9F));
        const WordVector finite = hn::IfThenElse(bits < word(8), subnormal, hn::ShiftLeft<20>(bits + word(120 * 8)));
        const WordVector value =
            hn::IfThenElse(bits == word(0x7F), word(0x7FC00000), finite | hn::ShiftLeft<24>(byte ^ bits));
        storeLanes(hn::BitCast(Floats(), value), values + at);
    }
    for (; at < blockCount; ++at)
        values[at] = small_floats::e4m3[blocks[at]];
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {
namespace {

void lookUp(const small_floats::ByteTable& table, const uint8_t* codes, float* values, size_t count) {
    for (size_t i = 0; i < count; ++i)
        values[i] = table[codes[i]];
}

} // namespace

void decode::f8e5m2(const uint8_t* blocks, float* values, size_t blockCount) {
    lookUp(small_floats::e5m2, blocks, values, blockCount);
}

void decode::f8e4m3fnuz(const uint8_t* blocks, float* values, size_t blockCount) {
    lookUp(small_floats::e4m3fnuz, blocks, values, blockCount);
}

void decode::f8e5m2fnuz(const uint8_t* blocks, float* values, size_t blockCount) {
    lookUp(small_floats::e5m2fnuz, blocks, values, blockCount);
}

void decode::f8e8m0(const uint8_t* blocks, float* values, size_t blockCount) {
    lookUp(small_floats::e8m0, blocks, values, blockCount);
}

void decode::f4(const uint8_t* blocks, float* values, size_t blockCount) {
    for (size_t i = 0; i < 2 * blockCount; ++i)
        values[i] = small_floats::e2m1[bitField(blocks[i / 2], i % 2, 4)];
}

WS_DISPATCH_DECODER(f8e4m3)
WS_DISPATCH_DECODER(mxfp4)
WS_DISPATCH_DECODER(nvfp4)

} // namespace ws
#endif
