#pragma once

#include "core/model/model.h"

namespace ws::gguf {

/// A value of `general.file_type`. It labels a mix of tensor types.
struct FileType {
    uint32_t id = 0;
    std::string_view name;
    std::string_view mainTypes; ///< what most of the layers' weights are in, separated by spaces
};

std::span<const FileType> allFileTypes();

/// Null if the model has no label, or one that we do not know.
const FileType* fileTypeOf(const Model& model);

/// Null removes the label.
void setFileType(Model& model, const FileType* label);

/// "Q4_K_M". Null if there is no such label.
const FileType* fileTypeNamed(std::string_view name);

/// The label of a model whose layers are all of `type`. Null if there is none.
const FileType* fileTypeFor(Type type);

} // namespace ws::gguf
