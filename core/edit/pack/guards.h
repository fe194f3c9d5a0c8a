#pragma once

#include "core/edit/pack/expert_stacks.h"
#include "core/edit/quantize/exemption.h"

/// Which tensors of a checkpoint a scheme leaves alone, and which cannot be packed at all.
namespace ws {

struct Guard {
    Exemption exemption = Exemption::None;
    QString reason; ///< "kept: router"
    QString notice; ///< where a user would expect it to be packed
};

/// One for each tensor, of a model for vLLM and transformers.
std::vector<Guard> languageModelGuards(const Model& model, const std::vector<Identity>& identities,
                                       const ExpertStacks& stacks);

/// The same for ComfyUI.
std::vector<Guard> diffusionGuards(const Model& model);

} // namespace ws
