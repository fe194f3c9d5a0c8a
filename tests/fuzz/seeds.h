#pragma once

#include <string>
#include <vector>

/// Small inputs that between them use each feature of a format.
namespace ws::fuzz {

using Seeds = std::vector<std::string>;

Seeds ggufSeeds();
Seeds safetensorsSeeds();
Seeds npySeeds();
Seeds folderSeeds();
Seeds importanceMatrixSeeds();

} // namespace ws::fuzz
