#pragma once

#include "core/formats/file_image.h"
#include "core/model/model.h"

/// numpy's file of one array.
namespace ws::npy {

/// The array has no name of its own, so the tensor is named after the file.
Model read(const FilePtr& file);

/// The tensor's type must be one that numpy has.
FileImage layOut(const Tensor& tensor);

} // namespace ws::npy
