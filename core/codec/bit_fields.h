#pragma once

#include "core/base/bytes.h"

#include <type_traits>

/// How ggml's blocks store codes of a few bits. A stretch of `Count` bytes holds runs of `Count` codes: the first run
/// in the lowest `Width` bits of each byte, the next in the bits above, and so on. `Total` codes fill one stretch after
/// another. A type whose codes are wider than a field stores the bits from `Shift` up in a second place.
namespace ws {

/// Field `index` of `word`, counting fields of `width` bits from the lowest.
constexpr int bitField(uint32_t word, size_t index, size_t width) {
    return static_cast<int>((word >> (index * width)) & ((1U << width) - 1));
}

constexpr uint64_t lowestBits = 0x0101010101010101;

using TwoIntegers = uint64_t __attribute__((vector_size(16)));

template <size_t Total, size_t Count, size_t Width, size_t Shift = 0>
struct Fields {
    static void pack(const uint8_t* __restrict codes, uint8_t* __restrict bytes) {
        for (size_t byte = 0; byte < Total / runs; byte += sizeof(Word)) {
            Word packed{};
            for (size_t run = 0; run < runs; ++run)
                packed |= (load<Word>(codes + codeIndex(byte, run)) >> Shift & mask) << run * Width;
            store(packed, bytes + byte);
        }
    }

    /// With a `Shift`, this adds to the lower bits that are there.
    static void unpack(const uint8_t* __restrict bytes, uint8_t* __restrict codes) {
        for (size_t stretch = 0; stretch < Total / runs; stretch += Count) {
            for (size_t run = 0; run < runs; ++run) {
                for (size_t byte = stretch; byte < stretch + Count; byte += sizeof(Word)) {
                    uint8_t* to = codes + codeIndex(byte, run);
                    const Word lower = Shift > 0 ? load<Word>(to) : Word{};
                    store<Word>(lower | (load<Word>(bytes + byte) >> run * Width & mask) << Shift, to);
                }
            }
        }
    }

private:
    using Integer = std::conditional_t<Count >= 8, uint64_t, std::conditional_t<Count == 4, uint32_t, uint8_t>>;
    using Word = std::conditional_t<Count >= 16, TwoIntegers, Integer>;
    static constexpr size_t runs = 8 / Width;
    static constexpr auto mask = static_cast<Integer>(lowestBits * ((1 << Width) - 1));

    static constexpr size_t codeIndex(size_t byte, size_t run) {
        return (byte / Count * runs + run) * Count + byte % Count;
    }
};

/// Eight bytes, each of which is one bit of `bits`.
constexpr uint64_t spreadBits(uint8_t bits) {
    return ((bits * lowestBits & 0x8040201008040201) + 0x7F * lowestBits) >> 7 & lowestBits;
}

/// One bit for each code, in order: a faster form of the general case.
template <size_t Total, size_t Shift>
struct Fields<Total, 1, 1, Shift> {
    static void pack(const uint8_t* __restrict codes, uint8_t* __restrict bytes) {
        // The product gathers the lowest bits of eight bytes in its top byte.
        for (size_t i = 0; i < Total / 8; ++i)
            bytes[i] = (load<uint64_t>(codes + 8 * i) >> Shift & lowestBits) * 0x0102040810204080 >> 56;
    }

    static void unpack(const uint8_t* __restrict bytes, uint8_t* __restrict codes) {
        for (size_t i = 0; i < Total / 8; ++i)
            store((Shift > 0 ? load<uint64_t>(codes + 8 * i) : 0) | spreadBits(bytes[i]) << Shift, codes + 8 * i);
    }
};

} // namespace ws
