#include "core/naming/layouts.h"

#include "core/model/arithmetic.h"
#include "core/model/reorder.h"
#include "core/model/stripes.h"

#include <cmath>

namespace ws::layouts {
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
        // The model adds this too, so that a column of zeros stays one.
        constexpr float guard = 1e-7F;
        std::vector<float> lengths;
        lengths.reserve(squares.size());
        for (const double sum : squares)
            lengths.push_back(static_cast<float>(std::sqrt(sum)) + guard);
        return lengths;
    }

    TensorData m_matrix;
    std::mutex m_mutex;
    std::vector<float> m_lengths;
};

} // namespace

TensorData reshaped(const TensorData& data, Shape shape) {
    return taken(data, {.count = data.elements()}, std::move(shape));
}

TensorData pairedRows(const TensorData& data, uint64_t length, uint64_t heads, uint64_t rotary, bool toPairs) {
    const uint64_t rows = data.elements() / length;
    const uint64_t headRows = rows / heads;
    const uint64_t span = rotary > 0 ? rotary : headRows;
    if (rows % heads != 0 || span % 2 != 0 || span > headRows)
        fail("its %1 rows do not divide into %2 attention heads of even size", rows, heads);
    return rowsReordered(data, length, [=](uint64_t row) {
        const uint64_t within = row % headRows;
        const uint64_t half = span / 2;
        if (within >= span)
            return row;
        return row - within + (toPairs ? within % 2 * half + within / 2 : within % half * 2 + within / half);
    });
}

TensorData ungroupedRows(const TensorData& data, uint64_t heads, uint64_t headRows, bool toSorted) {
    const uint64_t rows = data.shape.front();
    const uint64_t allHeads = headRows > 0 && rows % headRows == 0 ? rows / headRows : 0;
    const uint64_t groups = allHeads > heads && (allHeads - heads) % 2 == 0 ? (allHeads - heads) / 2 : 0;
    if (groups == 0 || heads % groups != 0)
        fail("its %1 rows are not the queries, keys and values of %2 attention heads", rows, heads);
    const uint64_t queries = heads / groups;
    const auto inGroups = [=](uint64_t sorted) {
        return sorted < heads ? sorted / queries * (queries + 2) + sorted % queries
                              : (sorted - heads) % groups * (queries + 2) + queries + (sorted - heads) / groups;
    };
    const auto inOrder = [=](uint64_t grouped) {
        const uint64_t group = grouped / (queries + 2);
        const uint64_t within = grouped % (queries + 2);
        return within < queries ? group * queries + within : heads + (within - queries) * groups + group;
    };
    return rowsReordered(data, data.elements() / rows, [=](uint64_t row) {
        return (toSorted ? inGroups(row / headRows) : inOrder(row / headRows)) * headRows + row % headRows;
    });
}

TensorData tiledHeads(const TensorData& data, const ValueHeads& heads, bool toTiled) {
    const uint64_t first = heads.period - heads.keyHeads * heads.perKey;
    const uint64_t inner = toTiled ? heads.keyHeads : heads.perKey;
    const uint64_t outer = toTiled ? heads.perKey : heads.keyHeads;
    return rowsReordered(data, heads.length, [=, period = heads.period](uint64_t run) {
        if (run % period < first)
            return run;
        const uint64_t head = run % period - first;
        return run - head + head % inner * outer + head / inner;
    });
}

Shape withChannelsLast(Shape shape) {
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    return shape;
}

Shape withChannelsFirst(Shape shape) {
    std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
    return shape;
}

TensorData withChannelsLast(const TensorData& kernel) {
    const Shape& shape = kernel.shape;
    const uint64_t positions = elementCount({shape.begin() + 2, shape.end()});
    return reshaped(transposed(reshaped(kernel, {shape[0], shape[1], positions})), withChannelsLast(shape));
}

TensorData withChannelsFirst(const TensorData& kernel) {
    const Shape& shape = kernel.shape;
    const uint64_t positions = elementCount({shape.begin() + 1, shape.end() - 1});
    return reshaped(transposed(reshaped(kernel, {shape[0], positions, shape.back()})), withChannelsFirst(shape));
}

TensorData withUnitColumns(const TensorData& matrix) {
    const auto columnLengths = std::make_shared<ColumnLengths>(matrix);
    return computed(matrix.shape, [matrix, columnLengths](uint64_t first, std::span<float> values) {
        const std::vector<float>& lengths = columnLengths->get();
        matrix.readValues(first, values);
        size_t column = first % lengths.size();
        for (float& value : values) {
            value /= lengths[column];
            column = column + 1 == lengths.size() ? 0 : column + 1;
        }
    });
}

} // namespace ws::layouts
