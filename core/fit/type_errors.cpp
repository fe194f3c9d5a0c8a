#include "core/fit/type_errors.h"

#include "core/analysis/tiles.h"
#include "core/codec/kernels.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/quantize/exemption.h"

namespace ws {
namespace {

struct WeighedSample {
    std::vector<float> values;
    std::vector<float> importance;
};

WeighedSample weighedSampleOf(const TensorData& data, const Importance& importance) {
    const Tiling tiling(data.elements(), Extent::Sample);
    const uint64_t length = rowLength(data.shape);
    const uint64_t perExpert = importance ? data.elements() / (importance->size() / length) : data.elements();
    WeighedSample sample;
    for (size_t index = 0; index < tiling.size(); ++index) {
        const auto [first, count] = tiling[index];
        sample.values.resize(sample.values.size() + count);
        data.readValues(first, std::span(sample.values).last(count));
        for (uint64_t at = first; at < first + count; ++at)
            sample.importance.push_back(importance ? (*importance)[at / perExpert * length + at % length] : 1);
    }
    return sample;
}

/// A few columns can have thousands of times the importance of the rest, from the one token that attention rests on.
/// Their error then hides that of the columns which all other tokens use, so both are summed.
struct Errors {
    double ofAll = 0;
    double ofOrdinary = 0; ///< with no column counting for more than `most`
};

float mostOrdinaryImportance(std::vector<float> importance) {
    constexpr float timesTheUsual = 30;
    const auto usual = importance.begin() + std::ssize(importance) * 3 / 4;
    std::ranges::nth_element(importance, usual);
    return *usual > 0 ? timesTheUsual * *usual : std::numeric_limits<float>::max();
}

Errors weighedSquares(const WeighedSample& sample, std::span<const float> decoded, float most) {
    Errors sums;
    for (size_t index = 0; index < decoded.size(); ++index) {
        const double miss = static_cast<double>(decoded[index]) - sample.values[index];
        sums.ofAll += sample.importance[index] * miss * miss;
        sums.ofOrdinary += std::min(sample.importance[index], most) * miss * miss;
    }
    return sums;
}

std::vector<float> roundedTo(Type type, const WeighedSample& sample, bool isWeighed) {
    const size_t blocks = sample.values.size() / type->blockSize;
    std::vector<uint8_t> stored(blocks * type->blockBytes);
    std::vector<float> decoded(blocks * type->blockSize);
    type->encode({sample.values.data(), isWeighed ? sample.importance.data() : nullptr}, stored.data(), blocks);
    type->decode(stored.data(), decoded.data(), blocks);
    return decoded;
}

TypeErrors typeErrorsOf(const FitMatrix& matrix, const Importance& importance) {
    const WeighedSample sample = weighedSampleOf(matrix.values(), importance);
    if (countUnfit(types::q8Zero, sample.values) > 0)
        fail("%1 has values that cannot be quantized: NaN, infinity or too large.", matrix.tensor->name);
    const float most = mostOrdinaryImportance(sample.importance);
    const auto errorsIn = [&](Type type) {
        return weighedSquares(sample, roundedTo(type, sample, importance != nullptr), most);
    };
    const double weights = weighedSquares(sample, std::vector<float>(sample.values.size()), most).ofOrdinary;
    // Which of the two matters is not known, so they count equally in the type that probes are made with.
    const Errors usual = errorsIn(findType(usualNoiseType));
    const double share = usual.ofAll > 0 ? usual.ofOrdinary / usual.ofAll : 1;
    TypeErrors errors;
    for (const Type type : writableTypes(Format::Gguf)) {
        // NVFP4 is encoded over a scale of the whole tensor.
        if (!type->fitsRow(rowLength(matrix.tensor->data.shape)) || type == types::nvfp4 ||
            countUnfit(type, sample.values) > 0)
            continue;
        const Errors sums = errorsIn(type);
        errors[type] = weights > 0 ? (sums.ofOrdinary + share * sums.ofAll) / 2 / weights : 0;
    }
    return errors;
}

} // namespace

std::vector<FitMatrix> fitMatricesOf(const Model& model) {
    const ModelFacts facts = factsOf(model);
    std::vector<Identity> identities = identifyAll(model, facts);
    std::vector<FitMatrix> matrices;
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        const TensorPtr& tensor = model.tensors[position];
        if (exemptionOf(*tensor, identities[position], facts) == Exemption::None &&
            types::q8Zero->fitsRow(rowLength(tensor->data.shape)))
            matrices.push_back({position, tensor, std::move(identities[position])});
    }
    return matrices;
}

Importance importanceFor(const Tensor& tensor, const ImportanceMatrix* matrix) {
    if (!matrix)
        return nullptr;
    const Shape& shape = tensor.data.shape;
    const auto entry = matrix->byTensor.find(tensor.name);
    const bool fits = entry != matrix->byTensor.end() && entry->second->size() == importanceLength(shape);
    return fits ? entry->second : nullptr;
}

ErrorTable sampleTypeErrors(const std::vector<FitMatrix>& matrices, const ImportanceMatrix* importance,
                            const Job& job) {
    std::vector<TypeErrors> errors(matrices.size());
    parallelFor(matrices.size(), job, [&](size_t index) {
        errors[index] = typeErrorsOf(matrices[index], importanceFor(*matrices[index].tensor, importance));
    });
    ErrorTable table;
    for (size_t index = 0; index < matrices.size(); ++index)
        table[matrices[index].tensor->name] = std::move(errors[index]);
    return table;
}

} // namespace ws
