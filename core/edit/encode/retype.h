#pragma once

#include "core/edit/encode/replace_weights.h"

/// Giving tensors other types.
namespace ws {

struct Retyping {
    size_t position = 0; ///< in Model::tensors
    Type type = nullptr; ///< writable for that tensor, or the one that its values have
    Importance importance;
};

/// Encodes each from its values before any pending encoding, and says where that erases a pending blend. Throws with
/// every tensor that cannot be read.
void encodeAgain(Draft& draft, const std::vector<Retyping>& retypings, std::optional<WantedLabel> label = {});

/// The same as a step of its own, which asks about tensors that are quantized already and goes into the history.
void retype(Draft& draft, const std::vector<Retyping>& retypings, std::optional<WantedLabel> label = {});

/// The edit: the tensors that `patterns` find take `type`, or it is an error.
void changeType(Draft& draft, const std::vector<std::string>& patterns, Type type);

} // namespace ws
