#pragma once

#include "core/model/model.h"

#include <atomic>

namespace ws {

/// Looks at a delta's values as they are written, so that telling what they were takes no second pass.
class DeltaWatch {
public:
    /// The same values, watched.
    TensorData watched(const std::string& name, const TensorData& delta);

    /// These hold once every value has been read.
    QStringList zeroTensors() const;
    bool isAllZeros() const;
    QStringList warnings() const;

private:
    struct Seen {
        std::string name;
        std::atomic<bool> nonZero = false;
        std::atomic<bool> nonFinite = false;
    };

    std::vector<std::shared_ptr<Seen>> m_tensors;
};

} // namespace ws
