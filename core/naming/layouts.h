#pragma once

#include "core/model/tensor_data.h"

/// The changes of layout and value that converters make, as lazy views. Those that can fail throw a clause.
namespace ws::layouts {

/// The same values in the same order.
TensorData reshaped(const TensorData& data, Shape shape);

/// Within the first `rotary` rows of each head (0 for all), turns two halves into pairs, or pairs into halves. A row is
/// `length` elements.
TensorData pairedRows(const TensorData& data, uint64_t length, uint64_t heads, uint64_t rotary, bool toPairs);

/// Sorts fused rows that come as a group of query heads, a key head and a value head at a time into all queries, all
/// keys and all values; or back.
TensorData ungroupedRows(const TensorData& data, uint64_t heads, uint64_t headRows, bool toSorted);

/// Of each `period` runs of `length` elements, the last `keyHeads · perKey` are the value heads of a linear attention.
/// This turns those from grouped by their key head into rounds over the key heads, or back.
struct ValueHeads {
    uint64_t length = 0;
    uint64_t period = 0;
    uint64_t keyHeads = 0;
    uint64_t perKey = 0;
};
TensorData tiledHeads(const TensorData& data, const ValueHeads& heads, bool toTiled);

/// The shape of a kernel [out, in, ...] as [out, ..., in].
Shape withChannelsLast(Shape shape);

/// The reverse.
Shape withChannelsFirst(Shape shape);

TensorData withChannelsLast(const TensorData& kernel);
TensorData withChannelsFirst(const TensorData& kernel);

} // namespace ws::layouts
