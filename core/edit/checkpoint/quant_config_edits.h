#pragma once

#include "core/model/model.h"

/// Edits that keep a checkpoint's account of its quantization true. Each changes only its own keys, and returns what
/// the user should know.
namespace ws {

/// Tells loaders that these weights are plain floats, in each file that holds the quantization config and in its
/// method's words.
QStringList exemptFromQuantConfig(Model& model, const std::vector<std::string>& weightNames);

/// For a model in which nothing is packed any more.
QStringList removeQuantConfig(Model& model);

/// Removes each quantization config that describes packed weights where there are none, as a merge leaves it behind.
/// One that may still mean something stays: an unknown method's, or one with scales, rotations or a KV-cache scheme.
QStringList removeStaleQuantConfigs(Model& model);

/// The path of the module that owns a weight: `a.b` for `a.b.weight`, and for a bare parameter `a.b.c`.
std::string_view moduleOfWeight(std::string_view name);

/// The same, but for one expert's weight the module of all its layer's experts, which loaders join into one.
std::string_view loadedModuleOf(std::string_view name);

} // namespace ws
