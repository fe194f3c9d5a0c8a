#pragma once

#include "core/analysis/error_stats.h"
#include "core/codec/scaled_codes.h"

namespace ws {

/// The error of packing a matrix, from some whole blocks that are spread over it. Throws if they cannot be packed.
ErrorStats samplePacking(const std::string& name, const TensorData& values, const Coding& coding,
                         scaled::Effort effort);

} // namespace ws
