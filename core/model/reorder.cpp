#include "core/model/reorder.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/model/arithmetic.h"
#include "core/model/slabs.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace ws {
namespace {

class ReorderedSource : public Source {
public:
    ReorderedSource(TensorData input, uint64_t rowBytes, std::function<uint64_t(uint64_t)> sourceRow)
        : m_input(std::move(input)), m_rowBytes(rowBytes), m_sourceRow(std::move(sourceRow)) {}

    void read(uint64_t offset, Bytes into) const override {
        if (into.empty())
            return;
        uint64_t lowest = largestSize;
        uint64_t highest = 0;
        for (uint64_t row = offset / m_rowBytes; row <= (offset + into.size() - 1) / m_rowBytes; ++row) {
            lowest = std::min(lowest, m_sourceRow(row));
            highest = std::max(highest, m_sourceRow(row));
        }
        // Most orders move rows only a short way, and then one read of them all costs less than one for each.
        const uint64_t spanBytes = (highest + 1 - lowest) * m_rowBytes;
        const bool readsSpan = spanBytes <= 2 * into.size();
        const Scratch<uint8_t> span(readsSpan ? spanBytes : 0);
        if (readsSpan)
            m_input.read(lowest * m_rowBytes, span.span());
        while (!into.empty()) {
            const uint64_t within = offset % m_rowBytes;
            const uint64_t size = std::min<uint64_t>(into.size(), m_rowBytes - within);
            const uint64_t position = m_sourceRow(offset / m_rowBytes) * m_rowBytes + within;
            if (readsSpan)
                std::memcpy(into.data(), &span[position - lowest * m_rowBytes], size);
            else
                m_input.read(position, into.first(size));
            offset += size;
            into = into.subspan(size);
        }
    }

private:
    TensorData m_input;
    uint64_t m_rowBytes;
    std::function<uint64_t(uint64_t)> m_sourceRow;
};

/// The side of the squares in which a matrix is turned. One of them stays in the fastest cache.
constexpr uint64_t squareSide = 32;

/// Rows of elements. The step is in bytes.
struct ElementRows {
    uint8_t* first = nullptr;
    uint64_t step = 0;
};

/// Turns at most squareSide rows into columns. Each square is copied first, since rows whose step is a power of two
/// would push each other out of the cache.
template <typename Element>
void turnBand(ElementRows from, uint64_t rows, uint64_t columns, ElementRows to) {
    constexpr uint64_t width = sizeof(Element);
    std::array<std::array<Element, squareSide>, squareSide> square;
    for (uint64_t first = 0; first < columns; first += squareSide) {
        const uint64_t count = std::min(squareSide, columns - first);
        for (uint64_t row = 0; row < rows; ++row)
            std::memcpy(square[row].data(), from.first + row * from.step + first * width, count * width);
        for (uint64_t column = 0; column < count; ++column) {
            uint8_t* out = to.first + (first + column) * to.step;
#pragma GCC unroll 8
            for (uint64_t row = 0; row < rows; ++row)
                std::memcpy(out + row * width, &square[row][column], width);
        }
    }
}

using BandTurner = void(ElementRows, uint64_t, uint64_t, ElementRows);

BandTurner* bandTurnerFor(uint64_t width) {
    switch (width) {
    case 1:
        return turnBand<uint8_t>;
    case 2:
        return turnBand<uint16_t>;
    case 4:
        return turnBand<uint32_t>;
    case 8:
        return turnBand<uint64_t>;
    default:
        throw std::logic_error("a type of a width that cannot be transposed");
    }
}

class TransposedSource : public SlabSource {
public:
    explicit TransposedSource(TensorData input)
        : m_input(std::move(input)),
          m_rows(m_input.shape[m_input.shape.size() - 2]),
          m_columns(m_input.shape.back()),
          m_width(m_input.type->blockBytes) {}

private:
    /// Of the input.
    struct Rectangle {
        uint64_t matrix = 0;
        uint64_t row = 0;
        uint64_t column = 0;
        uint64_t rows = 0;
        uint64_t columns = 0;
    };

    /// Whole matrices if they are small, else columns of one, or else a part of one column.
    Range slabAround(uint64_t offset) const override {
        const uint64_t columnBytes = m_rows * m_width;
        const uint64_t matrixBytes = m_columns * columnBytes;
        const auto around = [offset](uint64_t size, uint64_t period) {
            const uint64_t start = offset / period * period;
            const uint64_t begin = start + (offset - start) / size * size;
            return Range{begin, std::min(begin + size, start + period)};
        };
        if (matrixBytes <= slabBytes)
            return around(slabBytes / matrixBytes * matrixBytes, m_input.bytes);
        const uint64_t columns = slabBytes / columnBytes;
        if (columns == 0)
            return around(slabBytes, columnBytes);
        // A slab that cut through the input's blocks would decode them twice.
        const uint64_t block = columns >= 256 ? 256 : columns >= 32 ? 32 : 1;
        return around(columns / block * block * columnBytes, matrixBytes);
    }

    void compute(uint64_t offset, Bytes into, Share share) const override {
        uint64_t number = 0;
        for (uint64_t next = offset / m_width; !into.empty(); ++number) {
            // The largest rectangle of the input that continues the range: part of a column, or whole columns.
            const uint64_t wanted = into.size() / m_width;
            Rectangle area{
                .matrix = next / m_rows / m_columns, .row = next % m_rows, .column = next / m_rows % m_columns};
            area.rows = std::min(wanted, m_rows - area.row);
            area.columns = area.rows < m_rows ? 1 : std::min(wanted / m_rows, m_columns - area.column);

            // Each share takes some of its bands. Which ones rotates, as a small matrix has fewer bands than shares.
            const uint64_t bands = divideRoundingUp(area.rows, squareSide);
            const uint64_t turn = (share.index + number) % share.count;
            const uint64_t firstRow = bands * turn / share.count * squareSide;
            const uint64_t endRow = std::min(area.rows, bands * (turn + 1) / share.count * squareSide);
            if (firstRow < endRow) {
                turnRectangle({area.matrix, area.row + firstRow, area.column, endRow - firstRow, area.columns},
                              {into.data() + firstRow * m_width, area.rows * m_width});
            }
            next += area.rows * area.columns;
            into = into.subspan(area.rows * area.columns * m_width);
        }
    }

    void turnRectangle(const Rectangle& area, ElementRows to) const {
        // Reading across a small gap costs less than another call.
        constexpr uint64_t smallGap = 1024;
        constexpr uint64_t narrowBandBytes = 1 << 16;
        const bool readsGaps = (m_columns - area.columns) * m_width <= smallGap;
        const uint64_t rowBytes = area.columns * m_width;
        const uint64_t step = readsGaps ? m_columns * m_width : rowBytes;
        const uint64_t height =
            std::min(area.rows, squareSide * std::max<uint64_t>(1, narrowBandBytes / step / squareSide));
        const Scratch<uint8_t> band(height * step);
        const auto turn = bandTurnerFor(m_width);
        for (uint64_t first = 0; first < area.rows; first += height) {
            const uint64_t rows = std::min(height, area.rows - first);
            const uint64_t start = ((area.matrix * m_rows + area.row + first) * m_columns + area.column) * m_width;
            if (readsGaps)
                m_input.read(start, band.span().first((rows - 1) * step + rowBytes));
            for (uint64_t row = 0; !readsGaps && row < rows; ++row)
                m_input.read(start + row * m_columns * m_width, band.span().subspan(row * step, rowBytes));
            for (uint64_t row = 0; row < rows; row += squareSide) {
                turn({&band[row * step], step}, std::min(squareSide, rows - row), area.columns,
                     {to.first + (first + row) * m_width, to.step});
            }
        }
    }

    TensorData m_input;
    uint64_t m_rows;
    uint64_t m_columns;
    uint64_t m_width;
};

} // namespace

TensorData rowsReordered(const TensorData& data, uint64_t length, std::function<uint64_t(uint64_t)> sourceRow) {
    const TensorData input = data.type->fitsRow(length) ? data : encoded(data, types::f32);
    return {input.shape, input.type, input.bytes,
            std::make_shared<ReorderedSource>(input, storedBytes(input.type, length), std::move(sourceRow))};
}

TensorData transposed(const TensorData& data) {
    if (data.shape.size() < 2)
        return data;
    const TensorData input = data.type->blockSize == 1 ? data : encoded(data, types::f32);
    return {mirrored(input.shape), input.type, input.bytes, std::make_shared<TransposedSource>(input)};
}

TensorData fromColumnMajor(const TensorData& data) {
    if (data.shape.size() < 2 || data.bytes == 0)
        return data;
    // Each stored run of the first dimension is a column of the result. Order the runs, then transpose.
    const uint64_t height = data.shape.front();
    const uint64_t width = data.elements() / height;
    TensorData columns = rowsReordered(data, height, [shape = data.shape](uint64_t column) {
        uint64_t run = 0;
        for (size_t axis = shape.size() - 1; axis > 0; --axis) {
            run = run * shape[axis] + column % shape[axis];
            column /= shape[axis];
        }
        return run;
    });
    columns.shape = {width, height};
    TensorData result = transposed(columns);
    result.shape = data.shape;
    return result;
}

} // namespace ws
