#pragma once

#include "core/export/export.h"

namespace ws {

/// One side of a trial.
struct TrialModel {
    QString path;
    QString whyAbsent;          ///< set when it cannot be run
    std::vector<FilePtr> files; ///< as they were opened, to tell that `path` still holds this model
    QString label;              ///< where the name of `path` would not do

    /// Why it cannot be run now, or nothing. This looks at the disk.
    QString whyNotRunnable() const;
};

/// An export, and the model that it was made from.
struct TrialModels {
    TrialModel original;
    TrialModel result;
    bool hasChatTemplate = false;
    bool areNoise = false; ///< made from a synthetic sample

    /// For a plan that has been written. `original` is the model as it was opened.
    static TrialModels of(const Model& original, const ExportPlan& plan);
};

} // namespace ws
