#pragma once

#include "core/edit/cast/cast_routing.h"

/// A swap is a cast that replaces only the matrices of one type, with their biases: CastOptions::onlyType.
namespace ws {

/// Whether the tensor is a matrix that is stored in `type`, with or without scales.
bool isMatrixOf(const Tensor& tensor, Type type);

/// The FP8 types of which the model has matrices.
std::vector<Type> fp8MatrixTypesIn(const Model& model);

/// "x.bias" for "x.weight"; empty for a name that is no weight's.
std::string biasNameOf(std::string_view weightName);

/// Why the options ask for a swap that cannot be planned, or nothing.
QString whyNoSwap(const CastInputs& inputs, const CastOptions& options);

/// Keeps the routes to the matrices of that type and those of their biases, and fills in `plan`'s report.
void narrowToSwap(std::vector<Route>& routes, const CastInputs& inputs, const CastOptions& options,
                  const Matcher& matcher, CastPlan& plan);

} // namespace ws
