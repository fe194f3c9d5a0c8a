#pragma once

#include "core/base/job.h"
#include "core/formats/importance_matrix.h"
#include "core/naming/identity.h"

/// The matrices whose types a fit chooses, and what each type does to each.
namespace ws {

struct FitMatrix {
    size_t position = 0; ///< in Model::tensors
    TensorPtr tensor;
    Identity identity;

    /// Before any pending encoding.
    TensorData values() const { return unrounded(tensor->readableValues()); }
};

/// The language model's matrices that a preset would quantize, and whose rows some block type fits.
std::vector<FitMatrix> fitMatricesOf(const Model& model);

/// Null if the matrix, which may be null too, has no entry that fits.
Importance importanceFor(const Tensor& tensor, const ImportanceMatrix* matrix);

/// The squared error over the squared weights, both weighed by importance.
using TypeErrors = std::map<Type, double>;

/// The type whose error a probe scales. Its blocks of 32 fit every matrix.
constexpr std::string_view usualNoiseType = "IQ4_NL";

/// By tensor, from a sample, for each type that it can take.
using ErrorTable = std::map<std::string, TypeErrors, std::less<>>;

ErrorTable sampleTypeErrors(const std::vector<FitMatrix>& matrices, const ImportanceMatrix* importance, const Job& job);

} // namespace ws
