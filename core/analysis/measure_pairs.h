#pragma once

#include "core/analysis/comparison.h"

namespace ws {

/// The one pass over the values of a comparison or an audit. Gives a result for each of `pairs`, and adds their work to
/// the job's total. A pair that cannot be read gets a failure, and one that the job may not download stays Pending.
std::vector<PairResult> measurePairs(std::span<const TensorPair* const> pairs, const Job& job);

/// The same for one pair.
PairResult comparePair(const TensorPair& pair, const Job& job);

} // namespace ws
