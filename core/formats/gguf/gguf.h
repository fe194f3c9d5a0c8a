#pragma once

#include "core/formats/file_image.h"
#include "core/model/model.h"

/// One GGUF file.
namespace ws::gguf {

/// Adds the file to `model` as its next shard.
void readShard(Model& model, const FilePtr& file);

/// The alignment that a file with this metadata has. Throws if it is past the limit.
uint64_t alignmentOf(const Metadata& metadata);

/// Why llama.cpp loads a weight of this type and then cannot run it, as a clause, or nothing.
QString whyNotRun(std::string_view name, Type type, bool isHeadTied);

/// What llama.cpp would refuse in these keys and tensors.
QStringList llamaCppObjections(const Model& model);

/// The same for some of the model's tensors, as they are stored.
QStringList llamaCppObjections(const Model& model, const std::vector<TensorPtr>& tensors);

/// A little-endian file of version 2 or 3.
FileImage layOut(uint32_t version, const Metadata& metadata, const std::vector<TensorPtr>& tensors);

} // namespace ws::gguf
