#pragma once

#include "core/model/tensor_data.h"

/// One row of a transposed matrix costs a read for every stored row, and a thousand rows cost hardly more. So such a
/// view is computed in slabs of a few MiB, which its readers share.
namespace ws {

/// A source that can compute a large range far more cheaply than its pieces one by one.
class SlabSource : public Source {
public:
    static constexpr uint64_t slabBytes = 8 << 20;

    SlabSource();
    ~SlabSource() override;
    Q_DISABLE_COPY_MOVE(SlabSource)

    /// All sources share one store of recent slabs, so memory does not grow with their number.
    void read(uint64_t offset, Bytes into) const final;

protected:
    struct Range {
        uint64_t begin = 0;
        uint64_t end = 0;
    };

    /// One of `count` parts of the work on a range, which write different bytes and may run at once.
    struct Share {
        uint64_t index = 0;
        uint64_t count = 1;
    };

    /// At most slabBytes.
    virtual Range slabAround(uint64_t offset) const = 0;
    virtual void compute(uint64_t offset, Bytes into, Share share) const = 0;

private:
    class Slab;
    class Store;

    std::shared_ptr<Store> m_store;
};

} // namespace ws
