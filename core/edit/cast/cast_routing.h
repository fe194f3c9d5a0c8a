#pragma once

#include "core/edit/cast/cast.h"

namespace ws {

/// The first half of a plan: which tensors of the voice go where.
struct Route {
    enum class Arrival : uint8_t {
        Replacing,
        Added,
        Nudged ///< replacing, by values so near the target's that a type can round them back
    };

    CastRow row;     ///< with its source, and its status if it goes nowhere
    TensorPtr bound; ///< the source under the name and with the values that meet the target
    Arrival arrival = Arrival::Replacing;
    QString notice; ///< a clause about the target
    QString doubt;  ///< as in Transformed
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

struct Routing {
    std::vector<Route> routes;
    bool needsCopy = false; ///< a shared matrix changes for one side, so the other needs a copy of it
    uint64_t grownRows = 0; ///< of the vocabulary, if it grows
};

/// Adds what it has to say to `plan`'s notices, questions and errors, and fills in its tied head. `tying` is the
/// target's.
Routing routeVoice(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts,
                   const Matcher& matcher, const Tying& tying, CastPlan& plan);

} // namespace ws
