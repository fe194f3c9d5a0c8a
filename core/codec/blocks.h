#pragma once

#include "core/base/bytes.h"

#include <bit>
#include <cstddef>
#include <cstdint>

/// What the block decoders share.
namespace ws {

inline float halfToFloat(uint16_t half) {
    const uint32_t sign = (half & 0x8000U) << 16;
    const uint32_t magnitude = half & 0x7FFFU;
    if (magnitude < 0x400)
        return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F) | sign);
    const uint32_t rebias = magnitude >= 0x7C00 ? 0x70000000 : 0x38000000;
    return std::bit_cast<float>(((magnitude << 13) + rebias) | sign);
}

inline float loadHalf(const uint8_t* from) {
    return halfToFloat(load<uint16_t>(from));
}

/// Field `index` of `word`, counting fields of `width` bits from the lowest.
constexpr int bitField(uint32_t word, size_t index, size_t width) {
    return static_cast<int>((word >> (index * width)) & ((1U << width) - 1));
}

template <size_t Size, size_t BlockBytes, typename DecodeBlock>
void forEachBlock(const uint8_t* __restrict blocks, float* __restrict values, size_t count, DecodeBlock decodeBlock) {
    for (size_t block = 0; block < count; ++block)
        decodeBlock(blocks + block * BlockBytes, values + block * Size);
}

/// Unpacks `Count` bytes whose low nibbles are the first `Count` codes and whose high nibbles are the next.
template <size_t Count, typename ValueOf>
void fromNibbles(const uint8_t* __restrict codes, float* __restrict values, ValueOf valueOf) {
    for (size_t i = 0; i < Count; ++i) {
        values[i] = valueOf(codes[i] & 15, i);
        values[i + Count] = valueOf(codes[i] >> 4, i + Count);
    }
}

} // namespace ws
