#pragma once

#include "core/edit/cast/cast_effect.h"
#include "ui/document/snapshot.h"

namespace ws {

/// The rows of a plan that do the same job in different layers.
struct RoleGroup {
    QString role;
    std::vector<const CastRow*> rows;
    CastEffect effect;
    QString types;
    uint64_t bytes = 0;
    size_t faults = 0;
};

/// A plan, with what the dialog says about it worked out beforehand.
struct ShownCast {
    CastPlan plan;
    CastEffect effect;
    std::vector<RoleGroup> groups;
    SnapshotPtr grids;             ///< the target's, with only the roles that change
    std::vector<double> movements; ///< by position in the target
    QString sizeChange;
    QStringList warnings; ///< about pending changes

    /// This belongs in the background.
    static std::shared_ptr<const ShownCast> of(const CastInputs& inputs, CastOptions options, const Snapshot& target);
};

using ShownCastPtr = std::shared_ptr<const ShownCast>;

} // namespace ws
