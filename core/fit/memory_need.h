#pragma once

#include "core/model/model.h"

namespace ws {

/// What llama.cpp needs beside the weights to run a GGUF.
struct MemoryNeed {
    uint64_t cachePerToken = 0; ///< keys and values, in F16; 0 if the keys do not say
    uint64_t working = 0;       ///< the logits of one batch, which are most of its buffers
    uint64_t trainedContext = 0;
    bool isUpperBound = false; ///< some layers keep less, such as only a window of the context
    bool hasState = false;     ///< recurrent layers keep a state, which is not counted

    static MemoryNeed of(const Model& model);

    /// "About 1.31 GB: 900 MB of weights, 310 MB for the context and 100 MB to work in."
    QString describe(uint64_t weights, uint64_t context) const;
};

} // namespace ws
