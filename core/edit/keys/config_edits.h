#pragma once

#include "core/edit/edit.h"

/// Changes to one setting in a JSON file of a model's folder. Every other byte of the file stays as it is.
///
/// `file` is "config.json", "generation_config.json" or "unet/config.json". `keyPath` is "text_config.hidden_size", or
/// whatever else core/base/json_path.h describes.
namespace ws {

/// What holds the setting must be there. A folder that lacks one of the usual files gets it.
void setConfigValue(Draft& draft, const QString& file, std::string_view keyPath, std::string_view json);
void removeConfigValue(Draft& draft, const QString& file, std::string_view keyPath);

/// Also removes each section that this leaves empty.
void removeConfigValueAndEmptySections(Draft& draft, const QString& file, std::string_view keyPath);

/// Gives the setting the text and the place that it has in `original`. A section that has gone comes back whole.
void restoreConfigValue(Draft& draft, const QString& file, std::string_view keyPath, const Model& original);

/// "KEY.PATH=JSON" for config.json, or "FILE.json:KEY.PATH=JSON".
void assignConfigValue(Draft& draft, std::string_view assignment);

/// "KEY.PATH" or "FILE.json:KEY.PATH".
void removeConfigValue(Draft& draft, std::string_view setting);

/// config.json, and the files that hold the settings of generation and the special tokens.
const QStringList& usualConfigFiles();

/// The file with its pending changes, or null if the model has none of that name. Throws unless it holds an object.
JsonPtr configFileOf(const Model& model, const QString& file);

/// Throws an Error that says how to write `json`, unless it is one value that loaders can read.
JsonPtr parseConfigValue(std::string_view json);

} // namespace ws
