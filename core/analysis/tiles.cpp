#include "core/analysis/tiles.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"

namespace ws {
namespace {

constexpr size_t tileSize = 1 << 16;
constexpr size_t sampleRuns = 128;
constexpr size_t sampleRunSize = 2048;
constexpr size_t largestBlock = 256;

template <typename Number>
void widen(const TensorData& data, uint64_t first, std::span<double> into) {
    const Scratch<Number> stored(into.size());
    data.read(first * sizeof(Number), writableBytes(stored.span()));
    std::ranges::copy(stored.span(), into.begin());
}

using Widener = void(const TensorData&, uint64_t, std::span<double>);

Widener* widenerOf(Type type) {
    constexpr std::array<std::pair<std::string_view, Widener*>, 5> wideners{{{"F64", widen<double>},
                                                                             {"I64", widen<int64_t>},
                                                                             {"U64", widen<uint64_t>},
                                                                             {"I32", widen<int32_t>},
                                                                             {"U32", widen<uint32_t>}}};
    const auto* found = std::ranges::find(wideners, type->name, [](const auto& row) { return row.first; });
    return found == wideners.end() ? nullptr : found->second;
}

} // namespace

Tiling::Tiling(uint64_t elements, Extent extent)
    : m_elements(elements),
      m_isSample(extent == Extent::Sample && elements > 2 * sampleRuns * sampleRunSize),
      m_size(m_isSample ? sampleRuns : divideRoundingUp(elements, tileSize)) {}

Tile Tiling::operator[](size_t index) const {
    if (!m_isSample)
        return {index * tileSize, std::min<uint64_t>(tileSize, m_elements - index * tileSize)};
    // One run from each equal share, at a place that varies, so that the runs do not all fall on the same columns.
    const uint64_t share = m_elements / largestBlock / sampleRuns;
    const uint64_t within = (index * 0x9E3779B97F4A7C15 >> 16) % (share - sampleRunSize / largestBlock + 1);
    return {(index * share + within) * largestBlock, sampleRunSize};
}

bool isWide(Type type) {
    return widenerOf(type) != nullptr;
}

void readWide(const TensorData& data, uint64_t first, std::span<double> into) {
    if (Widener* widener = widenerOf(data.type)) {
        widener(data, first, into);
        return;
    }
    const Scratch<float> values(into.size());
    data.readValues(first, values.span());
    std::ranges::copy(values.span(), into.begin());
}

} // namespace ws
