#pragma once

#include "core/model/tensor_data.h"

namespace ws {

/// The matrix `scale · up · down`, or a stack of such. A stack may share one `up`.
struct Factors {
    TensorData up;   ///< [rows, rank], perhaps after an axis of experts
    TensorData down; ///< [rank, columns], likewise
    double scale = 1;
    std::optional<TensorData> alpha; ///< one stored number that multiplies `scale`

    uint64_t rank() const { return up.shape.back(); }

    /// The shape of the product.
    Shape shape() const;

    /// With `alpha`, which this reads.
    double wholeScale() const;

    /// The factors of the transposed product.
    Factors mirrored() const;
};

/// A lazy view, whose memory is that of one `down` matrix. Reading throws if a factor holds NaN or infinity.
TensorData productOf(const Factors& factors);

/// The values, or an error if one is NaN or infinite. An adapter that holds those would ruin the model.
void readFiniteValues(const TensorData& data, uint64_t first, std::span<float> into);

} // namespace ws
