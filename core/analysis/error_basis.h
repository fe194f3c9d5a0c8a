#pragma once

#include "core/analysis/pairing.h"

namespace ws {

/// What can be said about a tensor's error, given what is at hand.
struct ErrorBasis {
    std::optional<TensorPair::Sides> stored; ///< its values, and what they are measured against
    std::optional<TensorData> original;      ///< the values that other types are tried on
    bool needsReference = false;
    QString remark;
};

/// `values` are the true values of a tensor of `type`. `pair` is null unless there is a reference.
ErrorBasis errorBasisOf(Type type, const TensorData& values, const TensorPair* pair, const QString& referenceLabel);

/// The same basis, with other types tried on `values` although they are quantized.
ErrorBasis requantizing(ErrorBasis basis, const TensorData& values);

} // namespace ws
