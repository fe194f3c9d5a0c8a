// Blocks with one scale, and for the `_1` types one offset.

#include "core/codec/blocks.h"
#include "core/codec/kernels.h"

namespace ws::decode {
namespace {

void scaleBytes(const uint8_t* codes, float scale, float* out) {
    for (size_t i = 0; i < 32; ++i)
        out[i] = static_cast<float>(static_cast<int8_t>(codes[i])) * scale;
}

} // namespace

void q8Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<32, 34>(blocks, values, blockCount,
                         [](const uint8_t* block, float* out) { scaleBytes(block + 2, loadHalf(block), out); });
}

// The second half-float is the block's sum, which only dot products use.
void q8One(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<32, 36>(blocks, values, blockCount,
                         [](const uint8_t* block, float* out) { scaleBytes(block + 4, loadHalf(block), out); });
}

void q5Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<32, 22>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block);
        const auto fifthBits = load<uint32_t>(block + 2);
        fromNibbles<16>(block + 6, out, [=](int code, size_t i) {
            return static_cast<float>(code + 16 * bitField(fifthBits, i, 1) - 16) * scale;
        });
    });
}

void q5One(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<32, 24>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block);
        const float offset = loadHalf(block + 2);
        const auto fifthBits = load<uint32_t>(block + 4);
        fromNibbles<16>(block + 8, out, [=](int code, size_t i) {
            return static_cast<float>(code + 16 * bitField(fifthBits, i, 1)) * scale + offset;
        });
    });
}

void q4Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<32, 18>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block);
        fromNibbles<16>(block + 2, out, [=](int code, size_t) { return static_cast<float>(code - 8) * scale; });
    });
}

void q4One(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<32, 20>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block);
        const float offset = loadHalf(block + 2);
        fromNibbles<16>(block + 4, out, [=](int code, size_t) { return static_cast<float>(code) * scale + offset; });
    });
}

void q2Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<64, 18>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block);
        for (size_t i = 0; i < 64; ++i)
            out[i] = static_cast<float>(bitField(block[2 + i / 4], i % 4, 2) - 1) * scale;
    });
}

void q1Zero(const uint8_t* blocks, float* values, size_t blockCount) {
    forEachBlock<128, 18>(blocks, values, blockCount, [](const uint8_t* block, float* out) {
        const float scale = loadHalf(block);
        for (size_t i = 0; i < 128; ++i)
            out[i] = bitField(block[2 + i / 8], i % 8, 1) != 0 ? scale : -scale;
    });
}

} // namespace ws::decode
