#pragma once

#include "core/model/model.h"

/// Edits that keep a checkpoint's account of its quantization true. Each changes only its own keys, and returns what
/// the user should know.
namespace ws {

/// Tells loaders that these weights are plain floats, in each file that holds the recipe and in its method's words.
QStringList exemptFromRecipe(Model& model, const std::vector<std::string>& weightNames);

/// For a model in which nothing is packed any more.
QStringList removeRecipe(Model& model);

/// The path of the module that owns a weight: `a.b` for `a.b.weight`, and for a bare parameter `a.b.c`.
std::string_view moduleOfWeight(std::string_view name);

} // namespace ws
