#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What diffusers calls the modules of the diffusion models that were published under other names.
namespace ws::diffusion {

struct Renaming {
    std::string original;
    std::vector<std::string> pieces; ///< several where the original has them fused, row after row
    bool swapsHalves = false;
};

/// For a UNet with this many residual blocks at each level of its way down.
std::vector<Renaming> unetRenamings(int blocksPerLevel);

/// For Flux, Stable Diffusion 3, Wan and OpenCLIP. `#` stands for the number of a layer.
const std::vector<Renaming>& transformerRenamings();

} // namespace ws::diffusion
