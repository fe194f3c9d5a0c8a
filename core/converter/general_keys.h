#pragma once

#include "core/converter/folder_files.h"
#include "core/converter/remarks.h"

/// The keys under `general.`, which say what a file is and where it comes from.
namespace ws::converter {

/// "Qwen3 8B Base" for the folder Qwen3-8B-Base.
std::string titleOf(const QString& name);

/// The licence, tags, languages, base models and data sets from the head of README.md.
void addCardKeys(Metadata& keys, const FolderFiles& files, Remarks& remarks);

/// The sampling that generation_config.json recommends.
void addSamplingKeys(Metadata& keys, FolderFiles& files);

/// The labels for the size and the type of a file that has its tensors.
void addLabels(Model& model);

} // namespace ws::converter
