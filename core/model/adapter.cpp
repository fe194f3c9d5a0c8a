#include "core/model/adapter.h"

#include "core/model/arithmetic.h"
#include "core/model/lengths.h"

namespace ws {
namespace {

TensorData withRows(const TensorData& matrix, const std::vector<uint64_t>& ids, const TensorData& rows) {
    std::map<uint64_t, uint64_t> rowById;
    for (size_t row = 0; row < ids.size(); ++row)
        rowById[ids[row]] = row;
    const uint64_t length = rowLength(matrix.shape);
    return computed(matrix.shape, [=](uint64_t first, std::span<float> values) {
        matrix.readValues(first, values);
        const uint64_t end = first + values.size();
        for (auto at = rowById.lower_bound(first / length); at != rowById.end() && at->first * length < end; ++at) {
            const uint64_t from = std::max(at->first * length, first);
            const uint64_t count = std::min((at->first + 1) * length, end) - from;
            readFiniteValues(rows, at->second * length + from % length, values.subspan(from - first, count));
        }
    });
}

} // namespace

std::optional<TensorData> Adaptation::delta(const Shape& shape) const {
    std::optional<TensorData> sum = factors ? std::optional(productOf(*factors)) : std::nullopt;
    if (difference) {
        const TensorData checked = computed(shape, [data = *difference](uint64_t first, std::span<float> values) {
            readFiniteValues(data, first, values);
        });
        sum = sum ? weightedSum(1, *sum, 1, checked) : checked;
    }
    if (sum)
        sum->shape = shape;
    return sum;
}

TensorData Adaptation::appliedTo(const TensorData& from) const {
    TensorData values = tokenRows ? withRows(from, tokenIds, *tokenRows) : from;
    if (const std::optional<TensorData> added = delta(from.shape))
        values = weightedSum(1, values, 1, *added);
    if (!lengths)
        return values;
    return areLengthsOfColumns ? withColumnLengths(values, *lengths) : withRowLengths(values, *lengths);
}

Adaptation Adaptation::mirrored() const {
    Adaptation turned = *this;
    if (factors)
        turned.factors = factors->mirrored();
    turned.areLengthsOfColumns = !areLengthsOfColumns;
    turned.isInputFirst = !isInputFirst;
    return turned;
}

QString Adapter::styleName() const {
    constexpr std::array names{"PEFT", "llama.cpp", "MLX", "diffusion"};
    return names[static_cast<size_t>(style)];
}

const Model& storedForm(const Model& model) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the header says that the model outlives the result.
    return model.adapter ? *model.adapter->stored : model;
}

ModelPtr storedForm(const ModelPtr& model) {
    return model->adapter ? model->adapter->stored : model;
}

std::vector<std::string> storedNames(const Model& model, const std::vector<std::string>& names) {
    if (!model.adapter)
        return names;
    std::vector<std::string> stored;
    for (const std::string& name : names) {
        if (const TensorPtr folded = model.find(name); folded && folded->adaptation)
            std::ranges::transform(folded->adaptation->stored, std::back_inserter(stored), &Tensor::name);
        else
            stored.push_back(name);
    }
    return stored;
}

} // namespace ws
