#pragma once

#include "core/edit/cast/voice.h"

namespace ws {

/// The tensor that serves as the head: the head itself, the embeddings of a tied model, or an npy file's nameless one.
/// Null if there is none. Throws where that would be a guess.
TensorPtr servingHead(const Voice& source);

} // namespace ws
