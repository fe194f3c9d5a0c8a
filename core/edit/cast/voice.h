#pragma once

#include "core/naming/tying.h"

namespace ws {

/// A tensor of this name marks its file as a delta and is never cast.
constexpr std::string_view deltaMarkerName = "delta.voice.marker";

TensorPtr makeDeltaMarker();

/// By the marker, or failing that by voice.json. An adapter's folded form is one too.
bool isDelta(const Model& model);

/// Whether a voice.json beside the model speaks of a delta, but could be about another file.
bool mayBeDelta(const Model& model);

enum class VoiceKind : uint8_t {
    Lone,      ///< one tensor
    Pack,      ///< several
    WholeModel ///< token embeddings and numbered layers
};

VoiceKind voiceKindOf(const Model& model, const std::vector<Identity>& identities);

/// A model in its role as the source of a cast.
struct Voice {
    ModelPtr model;
    std::vector<TensorPtr> tensors; ///< without the marker
    VoiceKind kind = VoiceKind::Lone;
    bool isDelta = false;
    ModelFacts facts;
    Tying tying;
    std::string tokenizer;   ///< its fingerprint, or empty
    std::string fingerprint; ///< of the contents, whatever the file is called

    /// The tensor that makes its logits, or null. Throws a clause if that is in doubt.
    TensorPtr servingHead() const;

    /// Reads the tokenizer and samples of the weights.
    static Voice load(ModelPtr model);
};

} // namespace ws
