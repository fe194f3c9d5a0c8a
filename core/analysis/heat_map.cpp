#include "core/analysis/heat_map.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"

#include <numeric>
#include <ranges>

namespace ws {
namespace {

constexpr uint64_t valuesPerStep = 1 << 17;
constexpr uint64_t valuesInSample = 1 << 21;
constexpr uint64_t rowsInSample = 512;

/// Where share `index` of `count` nearly equal shares of `total` starts.
uint64_t shareStart(uint64_t index, uint64_t count, uint64_t total) {
    return index * (total / count) + index * (total % count) / count;
}

/// As bits without a sign, magnitudes are in order, with infinity and then NaN above them.
int32_t largestBits(std::span<const float> values, int32_t largest) {
    for (const float value : values)
        largest = std::max(largest, std::bit_cast<int32_t>(value) & 0x7FFFFFFF);
    return largest;
}

class Mapper {
public:
    Mapper(const TensorData& data, HeatMap& map)
        : m_data(data), m_stack(MatrixStack::of(data.shape)), m_map(map), m_region(map.region) {
        for (size_t x = 0; x <= map.width; ++x)
            m_edges.push_back(shareStart(x, map.width, m_region.columns));
    }

    void mapWhole(const Job& job) {
        // A step takes several whole rows where reading across the gaps between them costs little.
        const bool readsGaps = m_stack.columns <= std::max<uint64_t>(2 * m_region.columns, 1024);
        const uint64_t rowStep = readsGaps ? std::max<uint64_t>(1, valuesPerStep / m_stack.columns) : 1;
        const uint64_t columnSteps = divideRoundingUp(m_region.columns, valuesPerStep);
        parallelFor(divideRoundingUp(m_region.rows, rowStep) * columnSteps, job, [&](size_t index) {
            const uint64_t row = index / columnSteps * rowStep;
            const uint64_t column = index % columnSteps * valuesPerStep;
            const uint64_t rows = std::min(rowStep, m_region.rows - row);
            const uint64_t columns = std::min(valuesPerStep, m_region.columns - column);
            const Scratch<float> values((rows - 1) * m_stack.columns + columns);
            read(row, column, values.span());
            for (uint64_t i = 0; i < rows; ++i)
                raise(cellRowOf(row + i), column, values.span().subspan(i * m_stack.columns, columns));
            job.progress->done += rows * columns;
        });
    }

    /// Some rows stand for those around them. Of very long rows, only the start of each cell is read.
    void mapSample(const Job& job) {
        const bool readsWholeRows = m_region.columns <= valuesPerStep;
        const uint64_t bands =
            std::min<uint64_t>({m_map.height, rowsInSample, readsWholeRows ? valuesInSample / m_region.columns : 8});
        parallelFor(bands, job, [&](size_t band) {
            const size_t y = shareStart(band, bands, m_map.height);
            const uint64_t row = shareStart(y, m_map.height, m_region.rows);
            for (size_t x = 0; x < (readsWholeRows ? 1 : m_map.width); ++x) {
                const Scratch<float> values(readsWholeRows ? m_region.columns
                                                           : std::min<uint64_t>(256, m_edges[x + 1] - m_edges[x]));
                read(row, m_edges[x], values.span());
                raise(y, m_edges[x], values.span());
            }
            for (size_t below = y + 1; below < shareStart(band + 1, bands, m_map.height); ++below)
                std::copy_n(&m_map.cells[y * m_map.width], m_map.width, &m_map.cells[below * m_map.width]);
        });
    }

private:
    void read(uint64_t row, uint64_t column, std::span<float> values) const {
        m_data.readValues(m_stack.indexOf(m_region.slice, m_region.row + row, m_region.column + column), values);
    }

    size_t cellRowOf(uint64_t row) const {
        const auto cells = std::views::iota(size_t{1}, m_map.height);
        return std::ranges::partition_point(
                   cells, [&](size_t y) { return shareStart(y, m_map.height, m_region.rows) <= row; }) -
               cells.begin();
    }

    /// Raises the cells of row `y` that lie over `values`, which start at `column`.
    void raise(size_t y, uint64_t column, std::span<const float> values) {
        for (size_t x = std::ranges::upper_bound(m_edges, column) - m_edges.begin() - 1; !values.empty(); ++x) {
            const size_t count = std::min<uint64_t>(values.size(), m_edges[x + 1] - column);
            const std::atomic_ref cell(m_map.cells[y * m_map.width + x]);
            float seen = cell.load(std::memory_order_relaxed);
            const int32_t largest = largestBits(values.first(count), 0);
            while (std::bit_cast<int32_t>(seen) < largest &&
                   !cell.compare_exchange_weak(seen, std::bit_cast<float>(largest))) {
            }
            values = values.subspan(count);
            column += count;
        }
    }

    const TensorData& m_data;
    MatrixStack m_stack;
    HeatMap& m_map;
    Region m_region;
    std::vector<uint64_t> m_edges;
};

} // namespace

MatrixStack MatrixStack::of(const Shape& shape) {
    if (shape.size() < 2)
        return {.columns = rowLength(shape)};
    return {std::reduce(shape.begin(), shape.end() - 2, uint64_t{1}, std::multiplies()), shape[shape.size() - 2],
            shape.back()};
}

size_t HeatMap::peak() const {
    return std::ranges::max_element(cells, {}, [](float cell) { return std::bit_cast<int32_t>(cell); }) - cells.begin();
}

Region HeatMap::under(size_t cell) const {
    const size_t x = cell % width;
    const size_t y = cell / width;
    const uint64_t row = shareStart(y, height, region.rows);
    const uint64_t column = shareStart(x, width, region.columns);
    return {region.slice, region.row + row, region.column + column, shareStart(y + 1, height, region.rows) - row,
            shareStart(x + 1, width, region.columns) - column};
}

HeatMap mapMagnitudes(const TensorData& data, const Region& region, size_t width, size_t height, Extent extent,
                      const Job& job) {
    HeatMap map{.region = region,
                .isSample = extent == Extent::Sample &&
                            (region.rows * region.columns > valuesInSample || region.rows > 16 * rowsInSample),
                .width = std::min<uint64_t>(width, region.columns),
                .height = std::min<uint64_t>(height, region.rows)};
    map.cells.resize(map.width * map.height);
    if (map.cells.empty())
        return map;
    Mapper mapper(data, map);
    if (map.isSample)
        mapper.mapSample(job);
    else
        mapper.mapWhole(job);
    return map;
}

uint64_t indexOfLargest(const TensorData& data, Region region, const Job& job) {
    while (region.rows * region.columns > 1) {
        const HeatMap map = mapMagnitudes(data, region, 256, 256, Extent::Whole, job);
        region = map.under(map.peak());
    }
    return MatrixStack::of(data.shape).indexOf(region.slice, region.row, region.column);
}

} // namespace ws
