#pragma once

#include "core/architectures/architecture.h"
#include "core/model/model.h"

#include <map>

namespace ws {

class TowerMap;

/// What a model says about itself that gives its tensor names and layouts their meaning. 0 or empty is "not said".
struct ModelFacts {
    std::string architecture; ///< as GGUF spells it
    const Architecture* rules = nullptr;
    std::string projector; ///< the type of the vision tower's, or of the only one
    std::string audioProjector;
    std::shared_ptr<const TowerMap> towers; ///< of a checkpoint with a config

    uint64_t textLayers = 0; ///< layers from here on predict further tokens (MTP)
    uint64_t width = 0;
    uint64_t heads = 0;
    uint64_t keyValueHeads = 0;
    uint64_t visionHeads = 0;
    uint64_t audioHeads = 0;
    uint64_t rotaryDims = 0;
    uint64_t latentValueDims = 0; ///< of a head, under latent attention
    uint64_t linearKeyHeads = 0;  ///< this and the next two are of a linear attention
    uint64_t linearValueHeads = 0;
    uint64_t linearHeadSize = 0;
    std::vector<uint64_t> keyValueHeadsByLayer;
    std::vector<uint64_t> deepstackLayers; ///< those of the vision tower that have a projector of their own
    bool usesMRope = false;

    /// Older projector files exchange the names `ffn_up` and `ffn_down`.
    bool hasSwappedVisionFfn = false;

    /// MLX's converter wrote the tensors. Like the last, this is about one side, and never filled in from the other.
    bool isMlx = false;

    /// The switches in the config that the architecture's transforms depend on.
    std::map<std::string, bool, std::less<>> switches;

    Answer isSwitchedOn(std::string_view name) const;
    void setArchitecture(std::string_view name);
    uint64_t keyValueHeadsIn(int layer) const;

    /// These facts, with the gaps filled from the model on the other side of a cast.
    ModelFacts orElse(const ModelFacts& other) const;

    bool operator==(const ModelFacts&) const = default;
};

/// From GGUF keys, config.json, our own origin key and voice.json, in that order of trust.
ModelFacts factsOf(const Model& model);

/// The value for originKey. This reads the tokenizer.
std::string originOf(const Model& model);

/// The model that the key names as the source, or nothing.
QString sourceInOrigin(const Model& model);

/// A hash of the vocabulary that is the same for a GGUF and for the tokenizer.json it came from; empty if the model
/// has none. This may read tokenizer.json.
std::string tokenizerFingerprint(const Model& model);

/// Whether two such hashes are both known, and differ.
inline bool tokenizersDiffer(std::string_view a, std::string_view b) {
    return !a.empty() && !b.empty() && a != b;
}

} // namespace ws
