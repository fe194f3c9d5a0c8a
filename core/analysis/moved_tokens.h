#pragma once

#include "core/analysis/pairing.h"
#include "core/base/job.h"

namespace ws {

struct MovedToken {
    uint64_t id = 0;
    std::string token;   ///< as the vocabulary spells it; empty if there is none
    std::string text;    ///< what it stands for: " the" for "Ġthe" or "▁the"
    double distance = 0; ///< ‖row − reference row‖, which is infinite if a value turned into NaN or infinity
    double relative = 0; ///< that, over ‖reference row‖

    /// The text in quotes, on one line.
    QString label() const;
};

/// The rows of a head or of embeddings that moved most, furthest first. `pair` has decodable sides.
std::vector<MovedToken> movedTokens(const Pairing& pairing, const TensorPair& pair, size_t most, const Job& job);

} // namespace ws
