#pragma once

#include "core/base/error.h"
#include "core/naming/patterns.h"

namespace ws {

/// The positions that the patterns find. A side tensor goes with its weight; one that is meant without it is first made
/// a tensor of its own. Each pattern that finds nothing adds an error.
std::vector<size_t> selectTensors(Model& model, std::vector<std::string> patterns, QStringList& errors);

/// The same, but it throws the errors.
std::vector<size_t> selectTensors(Model& model, const std::vector<std::string>& patterns);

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
