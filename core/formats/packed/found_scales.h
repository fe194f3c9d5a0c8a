#pragma once

#include "core/io/input_file.h"

#include <memory>

namespace ws::packed {

/// The scales of one matrix that have been searched for lately. Its codes and its scales are two tensors, which are
/// read apart and both need them. All matrices share one small store, so memory does not grow with the model.
class FoundScales {
public:
    explicit FoundScales(uint64_t bytes);
    ~FoundScales();
    Q_DISABLE_COPY_MOVE(FoundScales)

    /// Gives zeros for what is not known. No scale is zero.
    void recall(uint64_t offset, Bytes into) const;
    void keep(uint64_t offset, ConstBytes scales) const;

private:
    class Store;

    uint64_t m_bytes;
    std::shared_ptr<Store> m_store;
};

} // namespace ws::packed
