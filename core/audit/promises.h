#pragma once

#include "core/architectures/anatomy.h"
#include "core/audit/checkpoint.h"

namespace ws {

/// A part of the model that its config promises.
struct Promise {
    Family family = Family::Other;
    uint64_t layers = 0; ///< 0 if the config does not say
    uint64_t firstLayer = 0;
    bool hasPatches = false;             ///< then something outside its layers embeds them
    std::string layerKey;                ///< the GGUF key or the path in the config that gives `layers`
    const anatomy::Part* part = nullptr; ///< if it is one module of the family, which transformers lists
};

/// The towers, projector and MTP layers that a config or a GGUF's keys declare. A family may have several.
std::vector<Promise> promisesOf(const Checkpoint& checkpoint);

/// The language model's layers. It has none if their number is not known.
Promise textPromiseOf(const Checkpoint& checkpoint);

} // namespace ws
