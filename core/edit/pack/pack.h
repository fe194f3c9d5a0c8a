#pragma once

#include "core/edit/pack/pack_schemes.h"
#include "core/edit/pack/pack_source.h"
#include "core/edit/quantize/quantize.h"

/// Quantizing a safetensors model for vLLM and transformers, or for ComfyUI. docs/vllm.md has the rules.
namespace ws {

/// The recipe has a scheme. This reads only samples, and reports every fault in the plan instead of throwing.
QuantPlan planPacking(const Model& model, const QuantRecipe& recipe);

} // namespace ws
