#pragma once

#include "core/base/scratch.h"
#include "core/model/tensor_data.h"

#include <cstring>

namespace ws {

/// Whether two tensors of one type store the same bytes in a range of whole blocks.
inline bool haveSameBytesIn(const TensorData& a, const TensorData& b, uint64_t offset, size_t size) {
    const Scratch<uint8_t> ours(size);
    const Scratch<uint8_t> theirs(size);
    a.read(offset, ours.span());
    b.read(offset, theirs.span());
    return std::memcmp(ours.data(), theirs.data(), size) == 0;
}

} // namespace ws
