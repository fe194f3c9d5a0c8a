#pragma once

#include "core/edit/pack/expert_stacks.h"
#include "core/edit/pack/packed_config.h"

/// Where a packed checkpoint is sound, and a loader is known not to run it.
namespace ws {

/// Of vLLM 0.36 and transformers 5.27. `choices` has one for each tensor of the model that `stacks` describes.
QStringList loaderWarnings(const Model& model, const std::vector<PackedChoice>& choices, const ExpertStacks& stacks);

/// Of ComfyUI, for the network as it will be written.
QStringList comfyWarnings(const Model& network);

} // namespace ws
