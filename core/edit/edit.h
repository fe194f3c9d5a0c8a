#pragma once

#include "core/edit/question.h"
#include "core/model/model.h"

#include <functional>

/// What every edit has in common, casts and conversions included. docs/editing.md has the rules.
namespace ws {

/// A copy of a model that is being changed.
struct Draft {
    Model model;
    QStringList steps; ///< what was done, in a few words each
    QStringList notices;
    QStringList erasures; ///< those of the notices that tell of a pending change being rounded away
    std::vector<Question> questions;
    bool convertsVectors = false;         ///< by a type for all tensors, which could have passed them by
    bool isAuditedAfterwards = false;     ///< so the audit says whether it loads
    bool isNamedForAnotherLoader = false; ///< so the old names are not missed
};

/// Changes the draft and adds its step, or throws. One that finds nothing to do adds no step.
using Change = std::function<void(Draft&)>;

struct Edit {
    ModelPtr result;
    QString summary; ///< empty if nothing changed
    QStringList notices;
    std::vector<Question> questions;
    QStringList erasures; ///< as in Draft
};

/// Applies `change` to a copy, and asks about whatever could keep the result from loading. Only the end state is
/// judged, so steps that need each other can go together. Of an adapter, the stored form is changed.
Edit makeEdit(const Model& original, const Change& change);

} // namespace ws
