#include "core/model/lengths.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/codec/sums.h"
#include "core/model/arithmetic.h"
#include "core/model/low_rank.h"

#include <cmath>

namespace ws {
namespace {

/// The lengths of a matrix's columns, measured when they are first wanted.
class ColumnLengths {
public:
    explicit ColumnLengths(TensorData matrix) : m_matrix(std::move(matrix)) {}

    const std::vector<float>& get() {
        const std::scoped_lock lock(m_mutex);
        if (m_lengths.empty())
            m_lengths = measure();
        return m_lengths;
    }

private:
    std::vector<float> measure() const {
        constexpr uint64_t valuesAtOnce = 1 << 18;
        const uint64_t columns = rowLength(m_matrix.shape);
        const uint64_t step = std::max<uint64_t>(valuesAtOnce / columns, 1) * columns;
        std::vector<double> squares(columns);
        std::vector<float> values;
        for (uint64_t first = 0; first < m_matrix.elements(); first += step) {
            throwIfJobStopped();
            values.resize(std::min(step, m_matrix.elements() - first));
            m_matrix.readValues(first, values);
            for (size_t row = 0; row < values.size(); row += columns) {
                for (size_t column = 0; column < columns; ++column)
                    squares[column] += static_cast<double>(values[row + column]) * values[row + column];
            }
        }
        std::vector<float> lengths;
        lengths.reserve(squares.size());
        for (const double sum : squares)
            lengths.push_back(static_cast<float>(std::sqrt(sum)));
        return lengths;
    }

    TensorData m_matrix;
    std::mutex m_mutex;
    std::vector<float> m_lengths;
};

float ratio(float wanted, double length) {
    return length == 0 ? 0 : static_cast<float>(wanted / length);
}

double lengthOf(std::span<const float> values) {
    const ValueSums sums = sumValues(values);
    const double first = values.front();
    const double squares = sums.squares + first * (2 * sums.sum + first * static_cast<double>(values.size()));
    return std::sqrt(std::max(squares, 0.0));
}

} // namespace

TensorData withUnitColumns(const TensorData& matrix, float guard) {
    const auto columnLengths = std::make_shared<ColumnLengths>(matrix);
    return computed(matrix.shape, [matrix, columnLengths, guard](uint64_t first, std::span<float> values) {
        const std::vector<float>& lengths = columnLengths->get();
        matrix.readValues(first, values);
        size_t column = first % lengths.size();
        for (float& value : values) {
            value /= lengths[column] + guard;
            column = column + 1 == lengths.size() ? 0 : column + 1;
        }
    });
}

TensorData withColumnLengths(const TensorData& matrix, const TensorData& lengths) {
    const auto columnLengths = std::make_shared<ColumnLengths>(matrix);
    return computed(matrix.shape, [matrix, lengths, columnLengths](uint64_t first, std::span<float> values) {
        const std::vector<float>& present = columnLengths->get();
        std::vector<float> factors(present.size());
        readFiniteValues(lengths, 0, factors);
        std::ranges::transform(factors, present, factors.begin(), ratio);
        matrix.readValues(first, values);
        size_t column = first % factors.size();
        for (float& value : values) {
            value *= factors[column];
            column = column + 1 == factors.size() ? 0 : column + 1;
        }
    });
}

TensorData withRowLengths(const TensorData& data, const TensorData& lengths) {
    const uint64_t size = data.elements() / data.shape.front();
    return computed(data.shape, [data, lengths, size](uint64_t first, std::span<float> values) {
        const uint64_t firstRow = first / size;
        std::vector<float> wanted(divideRoundingUp(first + values.size(), size) - firstRow);
        readFiniteValues(lengths, firstRow, wanted);
        const Scratch<float> rows(wanted.size() * size);
        data.readValues(firstRow * size, rows.span());
        for (size_t row = 0; row < wanted.size(); ++row) {
            const std::span<float> run = rows.span().subspan(row * size, size);
            const float factor = ratio(wanted[row], lengthOf(run));
            for (float& value : run)
                value *= factor;
        }
        std::ranges::copy(rows.span().subspan(first % size, values.size()), values.begin());
    });
}

} // namespace ws
