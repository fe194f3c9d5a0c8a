#pragma once

#include "core/audit/checkpoint.h"

namespace ws {

/// A part of the model that its config promises.
struct Promise {
    Family family = Family::Other;
    uint64_t layers = 0; ///< 0 if the config does not say
    uint64_t firstLayer = 0;
    bool hasPatches = false; ///< then something outside its layers embeds them
};

/// The towers, projector and MTP layers that a config or a GGUF's keys declare.
std::vector<Promise> promisesOf(const Checkpoint& checkpoint);

} // namespace ws
