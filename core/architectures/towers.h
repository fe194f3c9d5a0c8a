#pragma once

#include "core/architectures/common.h"

/// The common case of a vision tower. Its keys come after "clip.", and its rows name a module outside the layers as
/// GGUF does in full, and as Hugging Face does after the wrappers around the tower.
namespace ws::families {

uint64_t towerWidth(const LayerSettings& model);
uint64_t towerFeedForward(const LayerSettings& model);
uint64_t textWidth(const LayerSettings& model);
uint64_t patches(const LayerSettings& model);

/// The width of a square of patches that the projector takes at once, whose side is the setting `key`.
Size mergedWidth(std::string_view key);

/// The shape of the kernel that cuts a picture into patches.
std::vector<Size> patchKernel();

inline const Place projector{Place::Kind::Projector};

/// With `others` added.
std::vector<Setting> towerSettings(std::vector<Setting> others);

/// Says which activation the tower has, from the first of these fields.
void translateActivation(Translation& config, std::string_view fields);

/// llama.cpp tells the two matrices of some towers' networks apart by their shapes.
void refuseSquareNetwork(Translation& config);

/// SigLIP, whose checkpoints serve as the tower of several models.
Rows siglipTower();

} // namespace ws::families
