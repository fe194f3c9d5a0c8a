#pragma once

#include "core/audit/checkpoint.h"

namespace ws {

/// A quantization config in plain words.
struct QuantConfigText {
    struct Fact {
        QString label;
        QString value;
    };

    QString headline; ///< "NVFP4, W4A16, weight-only"
    std::vector<Fact> facts;
    std::vector<Fact> idleFacts; ///< true, but of no consequence for this model; only JSON has them

    /// Whether there is nothing to tell but that nothing is quantized.
    bool isIdle = false;
};

QuantConfigText describeQuantConfig(const Checkpoint& checkpoint);

} // namespace ws
