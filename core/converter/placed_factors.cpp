#include "core/converter/placed_factors.h"

#include "core/model/adapter.h"
#include "core/model/arithmetic.h"
#include "core/naming/transform.h"

namespace ws::converter {
namespace {

/// F32 holds whole numbers up to here.
constexpr uint64_t mostRows = 1 << 24;

/// Each value is its row among all the matrices, or its column.
TensorData numbered(const Shape& shape, bool byRow, bool isTurned) {
    const uint64_t length = rowLength(shape);
    const uint64_t height = shape[shape.size() - 2];
    return computed(shape, [=](uint64_t first, std::span<float> values) {
        uint64_t row = first / length;
        uint64_t column = first % length;
        for (float& value : values) {
            const uint64_t turned = byRow ? row / height * length + column : row % height;
            value = static_cast<float>(isTurned ? turned : byRow ? row : column);
            if (++column == length) {
                column = 0;
                ++row;
            }
        }
    });
}

std::vector<float> valuesAt(const TensorData& data, uint64_t first, uint64_t count) {
    std::vector<float> values(count);
    data.readValues(first, values);
    return values;
}

bool isConstant(const std::vector<float>& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

uint64_t heightOf(const Shape& shape) {
    return shape.size() < 2 ? 1 : shape[shape.size() - 2];
}

/// For each matrix of the target, the pieces that have rows in it.
std::vector<std::vector<size_t>> piecesByMatrix(const std::vector<PlacedFactors>& pieces, const Shape& shape) {
    std::vector<std::vector<size_t>> lists(shape.size() == 3 ? shape.front() : 1);
    for (size_t matrix = 0; matrix < lists.size(); ++matrix) {
        for (size_t piece = 0; piece < pieces.size(); ++piece) {
            if (pieces[piece].reaches(matrix, heightOf(shape)))
                lists[matrix].push_back(piece);
        }
    }
    return lists;
}

struct Joint {
    std::vector<PlacedFactors> pieces;
    std::vector<std::vector<size_t>> byMatrix;
    uint64_t rank = 0;
    uint64_t height = 0;
    double alpha = 0;

    void readUp(uint64_t row, std::span<float> into) const {
        for (const size_t piece : byMatrix[row / height]) {
            const Factors& factors = pieces[piece].factors();
            const std::span<float> share = into.first(factors.rank());
            if (pieces[piece].readUp(row, share)) {
                const double ratio = factors.wholeScale() * static_cast<double>(rank) / alpha;
                for (float& value : share)
                    value = static_cast<float>(value * ratio);
            }
            into = into.subspan(share.size());
        }
    }

    void readDown(uint64_t matrix, std::span<float> into) const {
        const uint64_t length = into.size() / rank;
        for (const size_t piece : byMatrix[matrix]) {
            const std::span<float> share = into.first(pieces[piece].factors().rank() * length);
            pieces[piece].readDown(matrix, height, share);
            into = into.subspan(share.size());
        }
    }
};

/// A tensor whose runs of `size` values are each filled whole, starting from zeros.
TensorData byRuns(Shape shape, uint64_t size, std::function<void(uint64_t, std::span<float>)> fillRun) {
    return computed(std::move(shape), [size, fillRun = std::move(fillRun)](uint64_t first, std::span<float> values) {
        std::vector<float> run(size);
        for (uint64_t count = 0; !values.empty(); first += count, values = values.subspan(count)) {
            std::ranges::fill(run, 0);
            fillRun(first / size, run);
            count = std::min<uint64_t>(size - first % size, values.size());
            std::copy_n(&run[first % size], count, values.begin());
        }
    });
}

} // namespace

PlacedFactors::PlacedFactors(const Route& route, const Link& link, const Identity& target, const ModelFacts& facts)
    : m_factors(route.bound->adaptation->factors.value_or(Factors())) {
    const Shape& shape = route.bound->data.shape;
    if (shape != m_factors.shape() || elementCount(shape) / std::min(rowLength(shape), heightOf(shape)) > mostRows)
        fail("llama.cpp’s adapters have no place for factors of this shape");
    const auto place = [&](bool byRow, bool isTurned) {
        return transform(numbered(shape, byRow, isTurned), route.identity, link, target, facts, true);
    };
    Transformed rows = place(true, false);
    m_length = rowLength(rows.data.shape);
    if (rows.sharesSomeRows || (rows.isMirrored && !route.bound->adaptation->isOfExperts))
        fail("the shapes differ, %1 against %2", formatShape(link.from.shape), formatShape(link.to.shape));
    const bool isTurned = !isConstant(valuesAt(rows.data, 0, m_length));
    if (isTurned) {
        rows = place(true, true);
        m_factors = m_factors.mirrored();
    }
    m_rows = rows.data;
    m_columns = place(false, isTurned).data;
    m_where = rows.where;
    m_doubt = rows.doubt;
    const bool isWholeRows =
        m_where.first % m_length == 0 && (m_where.isContiguous() || m_where.length % m_length == 0);
    if (!isWholeRows || !isConstant(valuesAt(m_rows, 0, m_length)))
        fail("GGUF lays it out in a way that factors cannot follow");
}

bool PlacedFactors::reaches(uint64_t matrix, uint64_t height) const {
    return m_where.countBefore((matrix + 1) * height * m_length) > m_where.countBefore(matrix * height * m_length);
}

bool PlacedFactors::readUp(uint64_t row, std::span<float> into) const {
    const uint64_t first = m_where.countBefore(row * m_length);
    if (m_where.countBefore((row + 1) * m_length) == first)
        return false;
    const auto own = static_cast<uint64_t>(valuesAt(m_rows, first, 1).front());
    readFiniteValues(m_factors.up, own * into.size(), into);
    return true;
}

void PlacedFactors::readDown(uint64_t matrix, uint64_t height, std::span<float> into) const {
    const uint64_t first = m_where.countBefore(matrix * height * m_length);
    const uint64_t own = static_cast<uint64_t>(valuesAt(m_rows, first, 1).front()) / heightOf(m_factors.up.shape);
    const std::vector<float> columns = valuesAt(m_columns, first, m_length);
    std::vector<float> row(rowLength(m_factors.down.shape));
    for (uint64_t step = 0; step < m_factors.rank(); ++step) {
        readFiniteValues(m_factors.down, (own * m_factors.rank() + step) * row.size(), row);
        for (uint64_t column = 0; column < m_length; ++column)
            into[step * m_length + column] = row[static_cast<size_t>(columns[column])];
    }
}

uint64_t joinedRank(const std::vector<PlacedFactors>& pieces, const Shape& shape) {
    uint64_t most = 0;
    for (const std::vector<size_t>& list : piecesByMatrix(pieces, shape)) {
        uint64_t rank = 0;
        for (const size_t piece : list)
            rank += pieces[piece].factors().rank();
        most = std::max(most, rank);
    }
    return most;
}

Factors joinedFactors(std::vector<PlacedFactors> pieces, const Shape& shape, double alpha) {
    const uint64_t rank = joinedRank(pieces, shape);
    std::vector<std::vector<size_t>> byMatrix = piecesByMatrix(pieces, shape);
    const auto joint =
        std::make_shared<const Joint>(std::move(pieces), std::move(byMatrix), rank, heightOf(shape), alpha);
    Shape tall{heightOf(shape), rank};
    Shape wide{rank, rowLength(shape)};
    if (shape.size() == 3) {
        tall.insert(tall.begin(), shape.front());
        wide.insert(wide.begin(), shape.front());
    }
    return {byRuns(tall, rank, [joint](uint64_t row, std::span<float> into) { joint->readUp(row, into); }),
            byRuns(wide, rank * rowLength(shape),
                   [joint](uint64_t matrix, std::span<float> into) { joint->readDown(matrix, into); })};
}

} // namespace ws::converter
