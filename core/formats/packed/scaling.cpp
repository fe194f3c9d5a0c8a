#include "core/formats/packed/scaling.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/codec/packed_codes.h"
#include "core/formats/packed/fields.h"
#include "core/model/arithmetic.h"

namespace ws::packed {
namespace {

constexpr uint64_t valuesPerStep = 1 << 16;

Scratch<float> readRun(const TensorData& data, uint64_t first, uint64_t count) {
    Scratch<float> values(count);
    data.readValues(first, values.span());
    return values;
}

class Dequantizer {
public:
    explicit Dequantizer(ScaledCodes weight)
        : m_weight(std::move(weight)),
          m_rows(m_weight.codes.shape[m_weight.codes.shape.size() - 2]),
          m_columns(m_weight.codes.shape.back()),
          m_blocksDown(divideRoundingUp(m_rows, m_weight.block.rows)),
          m_blocksAcross(divideRoundingUp(m_columns, m_weight.block.columns)) {
        if (m_weight.columnGroups && areAdjacent(*m_weight.columnGroups))
            m_weight.columnGroups.reset();
        const BlockSize block = m_weight.block;
        const bool isOnlyScaled = !m_weight.zeros && !m_weight.biases && !m_weight.columnGroups;
        if (isOnlyScaled && block.rows == 1 && block.columns % nibblesAtOnce == 0 && m_columns % block.columns == 0)
            m_nibbles = nibblesOf(m_weight.codes);
    }

    void operator()(uint64_t first, std::span<float> values) const {
        const uint64_t width = m_weight.block.columns;
        if (m_nibbles && first % width == 0 && values.size() % width == 0) {
            const Scratch<uint8_t> bytes(values.size() / 2);
            m_nibbles->bytes.read(first / 2, bytes.span());
            const Scratch<float> scales = readRun(m_weight.scales, first / width, values.size() / width);
            unpackScaledNibbles(bytes.data(), m_nibbles->levels.data(), scales.data(), width, values);
            return;
        }
        while (!values.empty()) {
            // A part of one row, or whole rows.
            const uint64_t wanted = std::min<uint64_t>(values.size(), valuesPerStep);
            const uint64_t column = first % m_columns;
            const uint64_t columns = std::min(wanted, m_columns - column);
            const uint64_t rows = columns < m_columns ? 1 : wanted / columns;
            m_weight.codes.readValues(first, values.first(rows * columns));
            scale({first / m_columns, column, rows, columns}, values.data());
            first += rows * columns;
            values = values.subspan(rows * columns);
        }
    }

private:
    struct Area {
        uint64_t row = 0;
        uint64_t column = 0;
        uint64_t rows = 0;
        uint64_t columns = 0;
    };

    bool areAdjacent(const TensorData& columnGroups) const {
        uint64_t adjacent = 0;
        uint64_t unset = 0;
        for (uint64_t first = 0; first < m_columns; first += valuesPerStep) {
            const auto groups = readRun(columnGroups, first, std::min(valuesPerStep, m_columns - first));
            for (uint64_t column = first; const float group : groups.span()) {
                if (group < -1 || group >= static_cast<float>(m_blocksAcross))
                    fail("its g_idx names the group %1, and it has %2", QString::number(group), m_blocksAcross);
                unset += group < 0 ? 1 : 0;
                adjacent += group >= 0 && static_cast<uint64_t>(group) == column / m_weight.block.columns ? 1 : 0;
                ++column;
            }
        }
        // compressed-tensors fills the list with -1 until it has an order.
        if (unset > 0 && unset < m_columns)
            fail("its g_idx gives no group for %1 columns", unset);
        return unset > 0 || adjacent == m_columns;
    }

    uint64_t firstBlockOf(uint64_t row) const {
        return (row / m_rows * m_blocksDown + row % m_rows / m_weight.block.rows) * m_blocksAcross;
    }

    void scale(const Area& area, float* values) const {
        const uint64_t width = m_weight.block.columns;
        const bool isScattered = m_weight.columnGroups.has_value();
        const uint64_t begin = firstBlockOf(area.row) + (isScattered ? 0 : area.column / width);
        const uint64_t end = firstBlockOf(area.row + area.rows - 1) +
                             (isScattered ? m_blocksAcross : (area.column + area.columns - 1) / width + 1);
        const Scratch<float> groups =
            isScattered ? readRun(*m_weight.columnGroups, area.column, area.columns) : Scratch<float>(0);

        const auto apply = [&](const TensorData& source, auto operation) {
            const Scratch<float> numbers = readRun(source, begin, end - begin);
            for (uint64_t row = 0; row < area.rows; ++row) {
                float* run = values + row * area.columns;
                const float* number = &numbers[std::max(begin, firstBlockOf(area.row + row)) - begin];
                if (isScattered) {
                    for (uint64_t at = 0; at < area.columns; ++at)
                        run[at] = operation(run[at], number[static_cast<int32_t>(groups[at])]);
                } else if (width == 1) {
                    std::transform(run, run + area.columns, number, run, operation);
                } else if (std::is_same_v<decltype(operation), std::multiplies<>>) {
                    scaleBlocks({run, area.columns}, number, width - area.column % width, width);
                } else {
                    for (uint64_t at = 0, next = width - area.column % width; at < area.columns; next += width) {
                        const float shared = *number++;
                        for (const uint64_t stop = std::min(next, area.columns); at < stop; ++at)
                            run[at] = operation(run[at], shared);
                    }
                }
            }
        };
        if (m_weight.zeros)
            apply(*m_weight.zeros, std::minus());
        apply(m_weight.scales, std::multiplies());
        if (m_weight.biases)
            apply(*m_weight.biases, std::plus());
    }

    ScaledCodes m_weight;
    uint64_t m_rows;
    uint64_t m_columns;
    uint64_t m_blocksDown;
    uint64_t m_blocksAcross;
    const Nibbles* m_nibbles = nullptr; ///< set where whole blocks can be decoded in one pass
};

} // namespace

TensorData dequantized(ScaledCodes weight) {
    Shape shape = weight.codes.shape;
    weight.block.columns = std::min(weight.block.columns, shape.back());
    return computed(std::move(shape), Dequantizer(std::move(weight)));
}

Shape blocksOf(Shape shape, BlockSize block) {
    shape[shape.size() - 2] = divideRoundingUp(shape[shape.size() - 2], block.rows);
    shape.back() = divideRoundingUp(shape.back(), block.columns);
    return shape;
}

float numberIn(const TensorData& data) {
    return readRun(data, 0, 1)[0];
}

} // namespace ws::packed
