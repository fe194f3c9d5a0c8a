#pragma once

#include "core/io/input_file.h"

namespace ws {

/// Takes over a descriptor that is open for reading. The file need not have a name; messages call it `path`.
FilePtr fileOfDescriptor(int descriptor, const QString& path);

} // namespace ws
