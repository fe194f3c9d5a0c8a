#pragma once

#include "core/edit/cast/cast_routing.h"

/// The embeddings and the head in a cast that is meant to give the tuned model as it was: of an adapter, or of
/// everything in a whole model. They stay one matrix only if they were one in training, and they grow with the voice's.
namespace ws {

/// Nothing for a model without embeddings.
std::optional<uint64_t> embeddingRows(const Model& model, const Tying& tying);

/// Changes the routes to the two, and adds what there is to say to `plan`. `tying` is the target's.
void arrangeSides(Routing& routing, const CastInputs& inputs, const CastOptions& options, const Matcher& matcher,
                  const Tying& tying, CastPlan& plan);

} // namespace ws
