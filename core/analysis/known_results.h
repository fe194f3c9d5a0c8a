#pragma once

#include "core/analysis/comparison.h"

#include <mutex>

namespace ws {

/// The results of pairs that have been measured, so that after an edit only the pairs that it changed are read again.
/// It keeps no tensor alive, and is safe to use from many threads.
class KnownResults {
public:
    /// One for each pair, which is Pending unless it is known or there is nothing to read.
    std::vector<PairResult> recall(const Pairing& pairing);

    /// A failure is not kept, since another try may work.
    void remember(const Pairing& pairing, const TensorPair& pair, const PairResult& result);

private:
    struct Entry {
        std::vector<std::weak_ptr<const Source>> sources; ///< whose addresses are in its key
        PairResult result;
    };

    /// All that the two sides are made of. A pairing makes new views each time, so their addresses would not do.
    std::string keyOf(const Pairing& pairing, const TensorPair& pair, const TensorPair::Sides& sides);

    std::mutex m_mutex;
    std::unordered_map<std::string, Entry> m_entries;
    std::vector<std::array<ModelFacts, 2>> m_facts; ///< a key holds a position in these
};

} // namespace ws
