#pragma once

#include "core/edit/edit.h"
#include "core/formats/gguf/file_type.h"
#include "core/model/arithmetic.h"

/// Giving tensors other types.
namespace ws {

struct Retyping {
    size_t position = 0; ///< in Model::tensors
    Type type = nullptr; ///< writable for that tensor, or the one that its values have
    Importance importance;
};

/// Encodes each from its values before any pending encoding, and asks about those that are quantized already. NVFP4
/// scales, a checkpoint's quantization config and the history follow. Throws with every tensor that cannot be read.
void retype(Draft& draft, const std::vector<Retyping>& retypings);

/// Sets `general.file_type` to `wanted` if that is true of the weights, and else by their commonest type. Only if they
/// are mostly the mix that `wanted` names may its main type be less common than another.
void relabel(Draft& draft, const gguf::FileType* wanted, bool isThatMix);

/// The edit: the tensors that `patterns` find take `type`, or it is an error.
void changeType(Draft& draft, const std::vector<std::string>& patterns, Type type);

} // namespace ws
