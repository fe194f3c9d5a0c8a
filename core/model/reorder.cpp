#include "core/model/reorder.h"

#include "core/base/scratch.h"
#include "core/model/arithmetic.h"

#include <algorithm>

namespace ws {
namespace {

class ReorderedSource : public Source {
public:
    ReorderedSource(TensorData input, uint64_t rowBytes, std::function<uint64_t(uint64_t)> sourceRow)
        : m_input(std::move(input)), m_rowBytes(rowBytes), m_sourceRow(std::move(sourceRow)) {}

    void read(uint64_t offset, Bytes into) const override {
        while (!into.empty()) {
            const uint64_t within = offset % m_rowBytes;
            const uint64_t size = std::min<uint64_t>(into.size(), m_rowBytes - within);
            m_input.read(m_sourceRow(offset / m_rowBytes) * m_rowBytes + within, into.first(size));
            offset += size;
            into = into.subspan(size);
        }
    }

private:
    TensorData m_input;
    uint64_t m_rowBytes;
    std::function<uint64_t(uint64_t)> m_sourceRow;
};

class TransposedSource : public Source {
public:
    explicit TransposedSource(TensorData input)
        : m_input(std::move(input)),
          m_rows(m_input.shape[m_input.shape.size() - 2]),
          m_columns(m_input.shape.back()),
          m_width(m_input.type->blockBytes) {}

    void read(uint64_t offset, Bytes into) const override {
        for (uint64_t next = offset / m_width; !into.empty();) {
            // The largest rectangle of the input that continues the range: part of a column, or whole columns.
            const uint64_t wanted = into.size() / m_width;
            Tile tile{.matrix = next / m_rows / m_columns, .row = next % m_rows, .column = next / m_rows % m_columns};
            tile.rows = std::min(wanted, m_rows - tile.row);
            tile.columns = tile.rows < m_rows ? 1 : std::min(wanted / m_rows, m_columns - tile.column);
            readTile(tile, into.data());
            next += tile.rows * tile.columns;
            into = into.subspan(tile.rows * tile.columns * m_width);
        }
    }

private:
    struct Tile {
        uint64_t matrix = 0;
        uint64_t row = 0;
        uint64_t column = 0;
        uint64_t rows = 0;
        uint64_t columns = 0;
    };

    void readTile(const Tile& tile, uint8_t* out) const {
        // Reading across a small gap costs less than another call.
        constexpr uint64_t smallGap = 2048;
        constexpr uint64_t bandBytes = 1 << 18;
        const bool readsGaps = (m_columns - tile.columns) * m_width <= smallGap;
        const uint64_t rowsPerRead = readsGaps ? std::max<uint64_t>(1, bandBytes / (m_columns * m_width)) : 1;
        const Scratch<uint8_t> band(((rowsPerRead - 1) * m_columns + tile.columns) * m_width);
        for (uint64_t first = 0; first < tile.rows; first += rowsPerRead) {
            const uint64_t rows = std::min(rowsPerRead, tile.rows - first);
            const uint64_t start = (tile.matrix * m_rows + tile.row + first) * m_columns + tile.column;
            m_input.read(start * m_width, band.span().first(((rows - 1) * m_columns + tile.columns) * m_width));
            for (uint64_t column = 0; column < tile.columns; ++column) {
                for (uint64_t row = 0; row < rows; ++row)
                    copyElement(&band[(row * m_columns + column) * m_width],
                                out + (column * tile.rows + first + row) * m_width);
            }
        }
    }

    // The usual widths are constants, so that they are moves and not calls.
    void copyElement(const uint8_t* from, uint8_t* to) const {
        if (m_width == 2)
            std::memcpy(to, from, 2);
        else if (m_width == 4)
            std::memcpy(to, from, 4);
        else
            std::memcpy(to, from, m_width);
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
