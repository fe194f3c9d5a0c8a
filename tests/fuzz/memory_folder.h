#pragma once

#include "core/io/folder.h"

#include <map>

namespace ws::fuzz {

/// Contents by name. A name with a slash lies in a subfolder.
using Files = std::map<QString, std::string>;

FolderPtr folderInMemory(Files files);

} // namespace ws::fuzz
