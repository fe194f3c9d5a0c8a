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
};

QuantConfigText describeQuantConfig(const Checkpoint& checkpoint);

} // namespace ws
