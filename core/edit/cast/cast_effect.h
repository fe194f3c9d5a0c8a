#pragma once

#include "core/analysis/moved_tokens.h"
#include "core/edit/cast/cast.h"

/// What a planned cast does to the model, summed up from its rows.
namespace ws {

struct CastEffect {
    size_t tensors = 0;
    std::optional<double> movement; ///< over all the values that were measured
    std::optional<double> survival; ///< weighed by how much each tensor moves
    const CastRow* furthest = nullptr;
    bool countsOldRounding = false; ///< a quantized tensor is replaced, so its own error is part of the distance

    /// The rows outlive the result.
    static CastEffect of(std::span<const CastRow* const> rows);
    static CastEffect of(const CastPlan& plan);

    /// "Moves 210 tensors by 1.9%, and 100% of that survives." Empty if nothing was measured.
    QString headline() const;

    /// What to bear in mind when reading it, or nothing.
    QString caveat() const;
};

/// The row that changes the model's head, or null.
const CastRow* headRowOf(const CastPlan& plan);

/// The tokens that this row of the plan moves most. It reads the whole head.
std::vector<MovedToken> tokensMovedBy(const CastPlan& plan, const CastRow& head, size_t most, const Job& job);

} // namespace ws
