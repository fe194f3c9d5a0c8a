#pragma once

#include "core/architectures/anatomy.h"

namespace ws {

/// transformers moves many modules as it loads them, and tries a quantization config on the paths that they then have.
class LoadedPaths {
public:
    explicit LoadedPaths(Json config);

    /// Beyond the `vision_model` of older towers, what is renamed within a tower or projector is not known here.
    std::string of(std::string_view savedPath) const;

    /// The paths in memory of the towers and projectors.
    std::vector<std::string_view> parts() const;

private:
    struct Renaming {
        std::string_view saved; ///< without "model."
        std::string loaded;
        std::string_view part;
    };

    const anatomy::Decoder* m_decoder = nullptr;
    std::vector<Renaming> m_renamings; ///< of the parts, the innermost first
};

} // namespace ws
