#pragma once

#include "core/base/error.h"
#include "core/naming/patterns.h"

namespace ws {

/// The positions that the patterns find. Throws with every pattern that finds nothing.
inline std::vector<size_t> positionsOf(const Model& model, const std::vector<std::string>& patterns) {
    QStringList errors;
    std::vector<size_t> positions = TensorFinder(model.tensors).findAll(patterns, model.label(), errors);
    throwIfAny(errors);
    return positions;
}

/// The first reason why the model is not all there, or nothing.
inline QString whyIncomplete(const Model& model) {
    const auto missing = std::ranges::find(model.problems, Problem::Severity::MissingData, &Problem::severity);
    return missing == model.problems.end() ? QString() : msg("%1 is incomplete. %2", model.label(), missing->text);
}

/// The name of one tensor, or "12 tensors".
inline QString describeTensors(std::string_view firstName, size_t count) {
    return count == 1 ? displayText(firstName) : msg("%1 tensors", count);
}

} // namespace ws
