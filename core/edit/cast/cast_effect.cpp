#include "core/edit/cast/cast_effect.h"

#include "core/analysis/figures.h"
#include "core/analysis/type_trials.h"
#include "core/edit/encode/survival.h"
#include "core/model/arithmetic.h"

#include <cmath>

namespace ws {

CastEffect CastEffect::of(std::span<const CastRow* const> rows) {
    CastEffect effect;
    std::set<std::string_view> targets;
    Movement all;
    double kept = 0;
    double meant = 0;
    for (const CastRow* row : rows) {
        if (row->status != CastRow::Status::Cast)
            continue;
        targets.insert(row->target);
        if (!row->movement)
            continue;
        all.add(*row->movement);
        kept += row->survival.value_or(0) * row->movement->changeSquares;
        meant += row->survival ? row->movement->changeSquares : 0;
        if (!effect.furthest || row->movement->share() > effect.furthest->movement.value_or(Movement()).share())
            effect.furthest = row;
        effect.countsOldRounding = effect.countsOldRounding || row->countsOldRounding;
    }
    effect.tensors = targets.size();
    if (effect.furthest)
        effect.movement = all.share();
    if (meant > 0)
        effect.survival = kept / meant;
    return effect;
}

CastEffect CastEffect::of(const CastPlan& plan) {
    std::vector<const CastRow*> rows;
    rows.reserve(plan.rows.size());
    for (const CastRow& row : plan.rows)
        rows.push_back(&row);
    return of(rows);
}

QString CastEffect::headline() const {
    if (!movement)
        return {};
    const QString subject = tensors == 1 ? displayText(furthest->target) : msg("%1 tensors", tensors);
    if (*movement == 0)
        return msg("No change to %1 was found.", subject);
    const QString distance = std::isfinite(*movement) ? msg("by %1", formatShare(*movement)) : msg("away from zero");
    // Rounding can also add a little to a change, and "102% survives" would only puzzle.
    constexpr double mostOvershoot = 1.1;
    if (survival && *survival > 1.005 && *survival < mostOvershoot)
        return msg("Moves %1 %2, and all of that survives.", subject, distance);
    return survival ? msg("Moves %1 %2, and %3 of that survives.", subject, distance, formatSurvival(*survival))
                    : msg("Moves %1 %2.", subject, distance);
}

QString CastEffect::caveat() const {
    return countsOldRounding && movement ? msg("The model’s own rounding error is part of that distance.") : QString();
}

const CastRow* headRowOf(const CastPlan& plan) {
    const auto found = std::ranges::find_if(plan.rows, [](const CastRow& row) {
        return row.isHead && row.values && row.oldValues && row.values->shape.size() == 2 &&
               row.values->shape == row.oldValues->shape;
    });
    return found == plan.rows.end() || !plan.result ? nullptr : &*found;
}

std::vector<MovedToken> tokensMovedBy(const CastPlan& plan, const CastRow& head, size_t most, const Job& job) {
    if (!head.values || !head.oldValues)
        return {};
    // Rows that the voice shares with the model's source round to what the model has, and so do not move.
    const TensorData values =
        head.countsOldRounding && head.type == head.oldType ? *head.values : unrounded(*head.values);
    return movedTokens({.model = plan.result, .reference = plan.result},
                       {.sides = TensorPair::Sides{values, *head.oldValues}}, most, job);
}

} // namespace ws
