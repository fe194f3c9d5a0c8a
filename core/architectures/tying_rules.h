#pragma once

#include "core/architectures/constraints.h"

namespace ws {

/// What transformers does about the head of some architectures.
struct TyingRules {
    std::string_view modelTypes; ///< separated by spaces
    Answer tiesByDefault = Answer::Unknown;

    /// Whether it was seen to load a tied checkpoint rightly once the head was added and the config's flag cleared.
    Answer unties = Answer::Unknown;
    std::string_view embeddingsName; ///< as it saves them; empty unless it unties
    std::string_view headName;
};

/// All is unknown for a `model_type` that is not listed.
TyingRules tyingRulesOf(std::string_view modelType);

} // namespace ws
