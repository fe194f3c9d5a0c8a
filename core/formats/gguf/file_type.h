#pragma once

#include "core/model/model.h"

namespace ws::gguf {

/// A value of `general.file_type`. It labels a mix of tensor types.
struct FileType {
    uint32_t id = 0;
    std::string_view name;
    std::string_view mainTypes; ///< what most of the layers' weights are in, separated by spaces
};

/// Null if the model has no label, or one that we do not know.
const FileType* fileTypeOf(const Model& model);

} // namespace ws::gguf
