#pragma once

#include "core/edit/cast/cast.h"

namespace ws {

/// The first half of a plan: which tensors of the voice go where.
struct Route {
    CastRow row; ///< with its source, and its status if it goes nowhere
    Identity identity;
    std::vector<Link> links;
    std::string
        newName; ///< set when it becomes a new tensor: a spoken head, whose link is to the embeddings, or a miss
    bool isHead = false;

    void refuse(const QString& reason) {
        row.status = CastRow::Status::Failed;
        row.error = reason;
    }
};

/// Adds what it has to say to `plan`'s notices and errors, and fills in its tied head.
std::vector<Route> routeVoice(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts,
                              const Matcher& matcher, CastPlan& plan);

} // namespace ws
