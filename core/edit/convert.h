#pragma once

#include "core/edit/edit.h"

namespace ws {

struct Conversion {
    std::vector<std::string> tensors; ///< patterns; none means the whole model
    Type type = nullptr;              ///< for every float or quantized tensor; null keeps what the format allows
    bool keepsVectors = false;        ///< `type` leaves norms, biases and what else llama.cpp needs in F32 alone
    std::string stripPrefix;
    bool makesVoice = false; ///< so it records its origin, even if it has every tensor
};

/// The model, or a selection of it, as a file of `format` can hold it. A selection or a change of format gives one
/// shard. Throws with every reason why it cannot be done.
Edit convertModel(const Model& model, Format format, const Conversion& conversion);

} // namespace ws
