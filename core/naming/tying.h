#pragma once

#include "core/architectures/tying_rules.h"
#include "core/naming/identity.h"

namespace ws {

/// The token embeddings and the head of a model, and whether they are one matrix. A tied model may store either, or
/// both.
struct Tying {
    Answer isTied = Answer::Unknown;
    std::optional<size_t> embeddings; ///< the stored ones, as a position in Model::tensors
    std::optional<size_t> head;
    QStringList rivals; ///< the names, if several tensors could be the head or what stands for it
    TyingRules rules;   ///< of a model with a config

    /// What makes the logits. Embeddings with no head beside them do, unless the model is known to be untied.
    std::optional<size_t> servingHead() const { return head || isTied == Answer::No ? head : embeddings; }
    std::optional<size_t> servingEmbeddings() const { return embeddings || isTied != Answer::Yes ? embeddings : head; }

    /// Whether one stored tensor does both jobs.
    bool isShared() const { return servingHead() && servingHead() == servingEmbeddings(); }

    /// Whether the model says that it has a head of its own, and none is to be found.
    bool lacksHead() const { return isTied == Answer::No && !head; }
};

/// From the config and its defaults, the origin of an extracted voice, and last from what is stored.
Tying tyingOf(const Model& model, const std::vector<Identity>& identities);
Tying tyingOf(const Model& model);

/// The name under which a loader looks for the side of a shared matrix that is not stored. Empty if that is not known.
std::string nameOfUnstoredSide(const Model& model, const Tying& tying);

} // namespace ws
