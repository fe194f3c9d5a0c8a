#pragma once

#include "core/edit/edit.h"

/// What a model must be, or first become, to be packed.
namespace ws {

enum class Runtime : uint8_t { Vllm, ComfyUi };

/// ComfyUI for a model of diffusers, and for a lone file that has no token embeddings.
Runtime runtimeFor(const Model& model);

/// Why no scheme can apply to the model, or nothing.
QString whyNotPackable(const Model& model);

/// A diffusion model as the one file that ComfyUI reads: of a pipeline, its network alone. Adds what is left out to
/// `notices`.
Model networkOf(const Model& model, QStringList& notices);

/// The type in which loaders hold the model's weights.
Type workingTypeOf(const Model& model);

/// Takes every packed weight back to plain values, and the old quantization config away. Those that are to be packed
/// again are not rounded on the way.
void unpackAll(Draft& draft, const std::vector<bool>& isPackedAgain);

} // namespace ws
