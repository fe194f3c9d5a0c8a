#pragma once

#include "core/audit/checkpoint.h"

namespace ws {

/// A recipe in plain words.
struct RecipeText {
    struct Fact {
        QString label;
        QString value;
    };

    QString headline; ///< "NVFP4, W4A16, weight-only"
    std::vector<Fact> facts;
};

RecipeText describeRecipe(const Checkpoint& checkpoint);

} // namespace ws
