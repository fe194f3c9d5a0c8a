#pragma once

#include "core/codec/scaled_codes.h"
#include "core/model/tensor_data.h"

/// Lazy views that pack a matrix. Reading them throws rather than store NaN or infinity as a number.
namespace ws::packed {

struct PackedMatrix {
    TensorData codes;
    TensorData scales;
    std::optional<TensorData> global; ///< of NVFP4
    TensorData values;                ///< what these stand for; its source knows what went in
};

/// The rows of `values` are whole blocks, unless the codes are FP8. `outer` is the one or the global scale, in F32, if
/// it is not to be the matrix's own. `name` is for errors.
PackedMatrix packMatrix(const std::string& name, const TensorData& values, const Coding& coding,
                        std::optional<TensorData> outer = {}, scaled::Effort effort = scaled::Effort::Search);

/// The outer scale that gives the largest value of these matrices the largest code. Reading it reads them all, once.
TensorData outerScaleFor(const Coding& coding, const std::vector<TensorData>& matrices);

/// The largest magnitude that an outer scale leaves room for.
float reachOf(const Coding& coding, float outer);

/// The outer scale whose reach is `factor` times that of `outer`. Both are one number.
TensorData withReachTimes(const Coding& coding, const TensorData& outer, const TensorData& factor);

/// The block scales of NVFP4 that go with that, for the same codes. The factor is a power of two.
TensorData scalesOver(const TensorData& scales, const TensorData& factor);

} // namespace ws::packed
