#pragma once

#include "core/edit/edit.h"

/// Which models llama.cpp can read a text with, and in what form.
namespace ws {

/// Why llama.cpp cannot predict text with the model, also after a conversion, or nothing. This reads no file.
QString whyNotRunnable(const Model& model);

/// The model as a GGUF without its mmproj file: itself, or a folder's conversion with its notices. Throws if there is
/// none.
Edit runnableForm(const ModelPtr& model);

/// Whether a GGUF's files on this computer hold it as it is, so that it runs without a copy.
bool isOnDisk(const Model& model);

/// The room that a copy takes, or 0 if none is needed.
uint64_t roomForCopy(const Model& model);

uint64_t vocabularySizeOf(const Model& model);

/// The largest power of two up to `wanted` that the model was trained for.
uint32_t contextFor(const Model& model, uint32_t wanted);

} // namespace ws
