#pragma once

#include "core/model/model.h"

/// Telling a model that has been edited from the files that it was opened from.
namespace ws {

bool hasPendingChanges(const Model& model);

/// The model's label for the title of a comparison or a report: "llama.gguf with pending changes", if it has any.
QString labelWithChanges(const Model& model);

/// A warning if the step from `before` to `after` changes tensors that were changed already; else nothing.
QStringList repeatedChangeNotices(const Model& before, const Model& after);

/// A warning if `source`, which gives weights to a plan, is not what its files hold; else nothing.
QStringList changedSourceNotices(const Model& source);

} // namespace ws
