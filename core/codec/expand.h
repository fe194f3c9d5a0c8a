#pragma once

#include "core/codec/blocks.h"

/// Decoding a block type: its own code unpacks bytes into levels and scales, and one vector kernel multiplies them.
namespace ws {

/// Value i is `scales[i / 16] × level(codes[i]) − offsets[i / 16]`.
struct Unpacked {
    static constexpr size_t capacity = 1024;
    static constexpr size_t groupSize = 16;

    alignas(64) std::array<uint8_t, capacity> codes;
    std::array<float, capacity / groupSize> scales;
    std::array<float, capacity / groupSize> offsets;
};

/// What the codes of a type mean.
struct Levels {
    float zeroCode = 0;                 ///< a code is a signed byte, and its level is that less this
    const NibbleTable* table = nullptr; ///< or it is an index into this
    bool hasOffsets = false;
};

void expand(const Unpacked& unpacked, const Levels& levels, size_t count, float* values);

/// One block's share of an Unpacked.
template <size_t Size>
struct UnpackedBlock {
    uint8_t* codes;
    float* scales;
    float* offsets;

    /// For sub-block `index` of `Count`.
    template <size_t Count = 1>
    void setScale(float scale, size_t index = 0) const {
        std::fill_n(scales + index * groups / Count, groups / Count, scale);
    }

    template <size_t Count = 1>
    void setOffset(float offset, size_t index = 0) const {
        std::fill_n(offsets + index * groups / Count, groups / Count, offset);
    }

    static constexpr size_t groups = Size / Unpacked::groupSize;
};

template <size_t Size, size_t BlockBytes, typename Unpack>
void decodeWith(const Levels& levels, const uint8_t* blocks, float* values, size_t blockCount, Unpack unpack) {
    using Block = UnpackedBlock<Size>;
    Unpacked unpacked;
    for (size_t first = 0; first < blockCount; first += Unpacked::capacity / Size) {
        const size_t count = std::min(Unpacked::capacity / Size, blockCount - first);
        for (size_t i = 0; i < count; ++i) {
            unpack(blocks + (first + i) * BlockBytes,
                   Block{&unpacked.codes[i * Size], &unpacked.scales[i * Block::groups],
                         &unpacked.offsets[i * Block::groups]});
        }
        expand(unpacked, levels, count * Size, values + first * Size);
    }
}

} // namespace ws
