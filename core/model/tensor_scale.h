#pragma once

#include "core/model/tensor_data.h"

/// Lazy views for a tensor that is stored as values and a scale: one scale, or one for each expert.
namespace ws {

/// The scales that give NVFP4's blocks their full range. They are powers of two, so dividing by them loses nothing.
/// Reading one reads all the values under it, once.
TensorData nvfp4ScalesFor(const TensorData& values);

/// The same, as one scale, for values that are at hand.
TensorData nvfp4ScaleFor(std::span<const float> values);

/// The largest finite magnitude in all of these, as one number. Reading it reads them, once.
TensorData largestMagnitudeOf(const std::vector<TensorData>& tensors);

enum class Scaling : uint8_t { Multiply, Divide };

/// Scales `values`, which start at `first` in a tensor of `elements`.
void applyScales(Scaling scaling, const TensorData& scales, uint64_t elements, uint64_t first, std::span<float> values);

TensorData timesScales(const TensorData& data, const TensorData& scales);
TensorData overScales(const TensorData& data, const TensorData& scales);

/// Whether these are values times scales that nvfp4ScalesFor() has yet to find.
bool awaitsNvfp4Scales(const TensorData& values);

} // namespace ws
