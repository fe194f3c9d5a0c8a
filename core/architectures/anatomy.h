#pragma once

#include "core/base/json.h"

#include <span>

/// Where each architecture in transformers keeps its decoder and its towers, as tools/generate_anatomy.py finds it. A
/// `string_view` of several names separates them by spaces.
namespace ws::anatomy {

/// The language model of a `model_type`. Its modules are given as transformers saves them, then as it has them in
/// memory. It loads either.
struct Decoder {
    std::string_view modelType;
    std::string_view classes;
    std::string_view layers;   ///< the path before a layer's number
    std::string_view section;  ///< the object of the config that has its settings; empty for the top
    std::string_view layerKey; ///< there, the number of its layers
    std::string_view embeddings;
    std::string_view head;

    /// "final_norm" if it always has one. "idle_mtp" if its config declares MTP layers that transformers never saves.
    /// "other_count" if its `num_hidden_layers` is not the number of its layers. "lean_first_layer" if that lacks
    /// some tensors of the second. "attention_bias" and "mlp_bias" if those settings decide whether there are such.
    /// "renamed_attention" if it has the language model of another type, and saves its attention under other names.
    std::string_view traits;
};

/// A module outside the language model.
struct Part {
    enum class Kind : uint8_t { Vision, Audio, Projector, Other };

    std::string_view modelTypes;
    Kind kind = Kind::Other;
    std::string_view saved;    ///< the modules that it is saved as
    std::string_view loaded;   ///< its path in memory
    std::string_view section;  ///< the object of the config that declares it; empty if it needs none
    std::string_view layerKey; ///< there, the number of its layers

    /// When a model does without it: under a class, a setting such as "use_x=false", for "*" any settings, or for "?"
    /// without its section. Otherwise a section that is left out gets its defaults.
    std::string_view unless;
};

struct DefaultLayers {
    std::string_view modelTypes;
    uint64_t count = 0;
};

/// Null for a `model_type` that is not listed.
const Decoder* decoderOf(std::string_view modelType);

std::vector<const Part*> partsOf(std::string_view modelType);

/// The first of a config's `architectures`, or nothing.
std::string_view classIn(Json config);

/// Whether the config's model is built by the listed code, and not by a class or by code that it brings itself.
bool isBuiltAsListed(Json config);

/// Whether the config has the part built.
bool isDeclared(const Part& part, Json config);

/// The object at a path such as "thinker_config.audio_config". The empty path is the config itself.
Json sectionAt(Json config, std::string_view path);

/// The count under `key`. Where transformers wrote the config and left that out, the default of the section's type.
std::optional<uint64_t> layersIn(Json config, std::string_view section, std::string_view key);

} // namespace ws::anatomy
