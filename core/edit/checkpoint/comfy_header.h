#pragma once

#include "core/model/model.h"

namespace ws {

/// Takes weights that are no longer quantized off the list of layers that ComfyUI reads from a safetensors header, as
/// it would look for their scales. A bias among the names leaves its layer listed. Returns notices.
QStringList unlistFromComfyHeader(Model& model, const std::vector<std::string>& weightNames);

/// Keeps that list true of weights that an edit has renamed or removed.
void followInComfyHeader(const Model& before, Model& after);

/// Lists every packed weight of a model of one file there, as FP8 with one scale.
void writeComfyHeader(Model& model);

/// Whether the model says what is quantized in one of ComfyUI's ways, which need no config.
bool isComfyCheckpoint(const Model& model);

} // namespace ws
