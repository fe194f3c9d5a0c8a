#pragma once

#include "core/architectures/anatomy.h"

/// The matrices that transformers gives each tower and projector, as tools/generate_part_outlines.py finds them.
/// Settings are named by their paths in the config.
namespace ws::anatomy {

struct PartOutline {
    std::string_view modelTypes;
    std::string_view part;       ///< its path in memory
    std::string_view modules;    ///< within it, those of its first layer and outside its layers
    std::string_view conditions; ///< such as "a.b=true". It holds while these settings are so, or are left out.
};

/// A side of a tensor is `factor` × `times` / (`divisor` × `per`) + `offset` long.
struct PartSize {
    std::string_view modelTypes;
    std::string_view part;
    std::string_view tensor; ///< within the part. One of layer 0 stands for every layer's.
    size_t axis = 0;
    std::string_view times;
    std::string_view per;
    uint64_t factor = 1;
    uint64_t divisor = 1;
    uint64_t offset = 0;

    /// Those of `times` and `per`, each once.
    std::vector<std::string_view> settings() const;

    /// Nothing if the config leaves a setting out, or the quotient is not whole.
    std::optional<uint64_t> lengthBy(Json config) const;

    /// The value that one of the settings must have for the side to be that long.
    std::optional<uint64_t> solveFor(std::string_view setting, uint64_t length, Json config) const;
};

/// Null unless transformers wrote the config, builds the model by its own code, and has an outline that holds for it.
const PartOutline* outlineOf(const Part& part, Json config);

/// None unless the part has an outline.
std::vector<const PartSize*> sizesOf(const Part& part, Json config);

/// Whether one of the settings that size the parts of a `model_type` has this path.
bool sizesParts(std::string_view modelType, std::string_view setting);

} // namespace ws::anatomy
