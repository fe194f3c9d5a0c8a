#pragma once

#include "core/model/model.h"

/// ComfyUI-GGUF stores some tensors as rows of 256, so that they are whole blocks, and keeps each true shape in a key.
namespace ws::gguf {

constexpr std::string_view originalShapePrefix = "comfy.gguf.orig_shape.";

inline std::string originalShapeKey(std::string_view tensorName) {
    return std::string(originalShapePrefix).append(tensorName);
}

} // namespace ws::gguf
