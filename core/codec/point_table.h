#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ws {

/// A codebook laid out for scanning with byte shuffles. A point is four fields, each of which names one of at most 16
/// costs: the level of one value in a point of four, or the levels of two values in a point of eight.
///
/// There is a list for each way to pin one value in every four to a level, so that a scan can skip most points.
class PointTable {
public:
    static constexpr size_t fieldCount = 4;
    static constexpr size_t chunkSize = 32;

    struct alignas(chunkSize) Chunk {
        std::array<std::array<uint8_t, chunkSize>, fieldCount> fields;
    };

    /// `packed` is a grid of iq_grids.h, whose points have `width` values.
    PointTable(std::span<const uint16_t> packed, size_t width);

    static constexpr size_t levelCount(size_t width) { return width == 4 ? 8 : 3; }
    static constexpr size_t levelBits(size_t width) { return width == 4 ? 3 : 2; }

    /// A pin is `position × levelCount + level`, and a list's number has the pins as its digits, first pin highest.
    static constexpr size_t pinCount(size_t width) { return 4 * levelCount(width); }

    static constexpr int32_t entryOf(size_t index, uint16_t levels) {
        return static_cast<int32_t>(index << 16 | levels);
    }

    /// Never empty.
    std::span<const Chunk> list(size_t number) const {
        return {m_chunks.data() + m_starts[number], m_chunks.data() + m_starts[number + 1]};
    }

    /// The point's index in the codebook, above 16 bits of packed levels.
    int32_t entry(size_t list, size_t position) const { return m_entries[m_starts[list] * chunkSize + position]; }

private:
    void addList(std::span<const int32_t> entries, size_t width);

    std::vector<Chunk> m_chunks;
    std::vector<int32_t> m_entries;
    std::vector<uint32_t> m_starts{0};
};

} // namespace ws
