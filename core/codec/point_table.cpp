#include "core/codec/point_table.h"

#include "core/codec/bit_fields.h"

#include <algorithm>
#include <ranges>

namespace ws {

PointTable::PointTable(std::span<const uint16_t> packed, size_t width) {
    const size_t pins = width / 4;
    size_t ways = 1;
    size_t listCount = 1;
    for (size_t pin = 0; pin < pins; ++pin) {
        ways *= 4;
        listCount *= pinCount(width);
    }
    std::vector<std::vector<int32_t>> lists(listCount);
    for (size_t index = 0; index < packed.size(); ++index) {
        for (uint32_t positions = 0; positions < ways; ++positions) {
            size_t number = 0;
            for (size_t pin = 0; pin < pins; ++pin) {
                const size_t position = bitField(positions, pin, 2);
                const size_t level = bitField(packed[index], 4 * pin + position, levelBits(width));
                number = number * pinCount(width) + position * levelCount(width) + level;
            }
            lists[number].push_back(entryOf(index, packed[index]));
        }
    }
    // Points of four have lists so short that a scan of known length is quicker than a shorter one.
    const size_t shortest = width == 4 ? std::ranges::max(lists | std::views::transform(std::ranges::size)) : 1;
    for (std::vector<int32_t>& entries : lists) {
        // Any point of the codebook can fill a chunk.
        while (entries.size() < shortest || entries.size() % chunkSize != 0)
            entries.push_back(entryOf(0, packed[0]));
        addList(entries, width);
    }
}

void PointTable::addList(std::span<const int32_t> entries, size_t width) {
    const size_t fieldBits = width / fieldCount * levelBits(width);
    for (size_t first = 0; first < entries.size(); first += chunkSize) {
        Chunk& chunk = m_chunks.emplace_back();
        for (size_t field = 0; field < fieldCount; ++field) {
            for (size_t i = 0; i < chunkSize; ++i)
                chunk.fields[field][i] = bitField(entries[first + i], field, fieldBits);
        }
    }
    m_entries.insert(m_entries.end(), entries.begin(), entries.end());
    m_starts.push_back(m_chunks.size());
}

} // namespace ws
