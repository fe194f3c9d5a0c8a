#pragma once

#include "core/edit/cast/cast.h"

namespace ws {

/// The first half of a plan: which tensors of the voice go where.
struct Route {
    CastRow row; ///< with its source, and its status if it goes nowhere
    Identity identity;
    std::vector<Link> links;
    /// Set when it becomes a new tensor: a miss, or the unstored side of a shared matrix, which `links` then lead to.
    std::string newName;
    bool isHead = false;

    void refuse(const QString& reason) {
        row.status = CastRow::Status::Failed;
        row.error = reason;
    }
};

/// Adds what it has to say to `plan`'s notices, questions and errors, and fills in its tied head. `tying` is the
/// target's.
std::vector<Route> routeVoice(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts,
                              const Matcher& matcher, const Tying& tying, CastPlan& plan);

} // namespace ws
