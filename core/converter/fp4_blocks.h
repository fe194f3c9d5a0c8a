#pragma once

#include "core/model/model.h"

namespace ws::converter {

/// An MXFP4 or NVFP4 weight of a checkpoint as ggml stores it: the same codes and scales, in another order.
struct Fp4Weight {
    TensorData blocks;                     ///< [..., outputs, inputs]
    std::optional<TensorData> scales;      ///< each multiplies an equal share of the blocks
    std::optional<TensorData> inputScales; ///< of the activations, shared out alike
};

/// Nothing for any other tensor, or where ggml's blocks cannot hold this one.
std::optional<Fp4Weight> fp4WeightOf(const Tensor& tensor);

} // namespace ws::converter
