#pragma once

#include "core/model/adapter.h"

/// What the name of an adapter's stored tensor says.
namespace ws::adapter {

enum class Piece : uint8_t {
    Down,
    Up,
    EmbeddingDown,
    EmbeddingUp,
    Core, ///< a kernel between the two factors
    Alpha,
    Lengths,
    UpBias,
    Difference,
    BiasDifference,
    TokenRows,
    Whole,       ///< a tensor of the model, saved as it is
    FrozenWhole, ///< the same, of a module that the adapter wraps
    Spare,       ///< PEFT's copy of a tensor that another key replaces
    Unknown
};

struct Key {
    Piece piece = Piece::Unknown;
    std::string path; ///< of the module, or of the tensor if it is saved whole
    int depth = 0;    ///< how many of PEFT's wrappers lie around this one
};

constexpr std::string_view peftPrefix = "base_model.model.";

Key parseKey(std::string_view name, Adapter::Style style);

/// Whether the name is that of a LoRA's factor in any style.
bool isFactorName(std::string_view name);

/// "LoHa" or "LoKr" for a tensor of such an adapter, and else nothing.
std::string_view otherMethodOf(std::string_view name);

/// Whether the name has a word that only the networks of diffusion models have.
bool isOfDiffusionNetwork(std::string_view name);

} // namespace ws::adapter
