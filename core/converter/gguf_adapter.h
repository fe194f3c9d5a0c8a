#pragma once

#include "core/edit/edit.h"

namespace ws {

/// Whether the model is the folded form of an adapter that is for a language model, and not llama.cpp's already.
bool canBecomeGgufAdapter(const Model& model);

/// A folded adapter as a GGUF for `llama-server --lora`, in F32. `base` is the GGUF that it will run with, or a folder
/// that converts to it; only its names, shapes and settings go into the result. Throws with every reason why it cannot
/// be done, and asks about whatever such a file cannot hold.
Edit convertToGgufAdapter(const ModelPtr& adapter, const ModelPtr& base);

} // namespace ws
