#pragma once

#include "core/io/input_file.h"

namespace ws {

/// Takes over a file that is open for reading. It need not have a name; messages call it `path`.
FilePtr inputFileOf(platform::File file, const QString& path);

} // namespace ws
