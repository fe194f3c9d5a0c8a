#include "core/naming/layouts.h"

#include "core/base/error.h"
#include "core/model/reorder.h"
#include "core/model/stripes.h"

namespace ws::layouts {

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

} // namespace ws::layouts
