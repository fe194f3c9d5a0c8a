#pragma once

#include "core/analysis/error_stats.h"
#include "core/formats/gguf/side_data.h"

/// What encoding would do to a tensor, found by encoding it and decoding it again.
namespace ws {

struct TypeTrial {
    Type type = nullptr;
    uint64_t bytes = 0;
    uint64_t unfit = 0; ///< values that the type cannot store; if there are any, `error` is empty
    ErrorStats error;

    /// Why there are no figures, as a clause, or nothing.
    QString whyNoFigures() const;
};

/// The types that can store a tensor's rows and are narrower than F32, from wide to narrow.
std::vector<Type> typesToTry(const Shape& shape);

/// Whether NVFP4 comes with a scale for the whole tensor. An export writes one only where llama.cpp applies it.
enum class TensorScale : uint8_t { Written, LeftOut };

inline TensorScale tensorScaleFor(const gguf::ScaleRules& rules, std::string_view weightName) {
    return rules.takesScale(weightName, types::nvfp4) ? TensorScale::Written : TensorScale::LeftOut;
}

/// Every type has an encoder and fits the rows.
std::vector<TypeTrial> tryTypes(const TensorData& values, const std::vector<Type>& types, Extent extent, Detail detail,
                                const Job& job, TensorScale scale = TensorScale::Written);

/// The values as they would come back from `type`.
TensorData roundTripped(const TensorData& values, Type type, TensorScale scale = TensorScale::Written);

/// What to read for `extent`. A pending NVFP4 encoding has to see the whole tensor before it gives one value, so a
/// sample of a large one gets a stand-in that scales each run by itself. Anything else is returned as it is.
TensorData readableFor(Extent extent, const TensorData& values);

/// measureError() with all that a chart needs.
ErrorStats chartError(const TensorData& values, const TensorData& reference, Extent extent, const Job& job);

/// Whether the type has lost so much that its values say nothing about the error that quantizing made.
bool isQuantized(Type type);

/// What to tell someone who asks a quantized tensor for its error.
QString needsReferenceText(Type type);

} // namespace ws
