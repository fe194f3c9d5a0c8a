#pragma once

#include "core/model/tensor_data.h"

/// Lazy views that take a regular part out of a tensor, or put one in. They move stored bytes, so quantized rows
/// pass through without loss.
namespace ws {

/// `count` elements of a tensor: runs of `length`, one every `period`, starting at `first`. This describes a range of
/// rows, one expert, one half of every expert, every other row and every other column alike.
struct Stripes {
    uint64_t first = 0;
    uint64_t count = 0;
    uint64_t length = 1;
    uint64_t period = 1;

    bool isContiguous() const { return length == period; }

    /// Where element `index` of the part lies in the whole.
    uint64_t positionOf(uint64_t index) const { return first + index / length * period + index % length; }

    /// How many of the part's elements lie before `position` in the whole.
    uint64_t countBefore(uint64_t position) const;

    /// A range of the part that starts where a run does.
    Stripes slice(uint64_t start, uint64_t size) const { return {positionOf(start), size, length, period}; }

    bool isWholeBlocks(Type type) const;
};

struct Inlay {
    Stripes where;
    TensorData data;
};

/// The part `where` of `data`, in `shape`. It is decoded only if the stripes cut through blocks.
TensorData taken(const TensorData& data, const Stripes& where, Shape shape);

/// `base` with parts replaced, in `type`. What has that type already is not encoded again. Inlays do not overlap.
TensorData inlaid(const TensorData& base, std::vector<Inlay> inlays, Type type);

} // namespace ws
