#include "ui/cast/shown_cast.h"

#include "core/analysis/pending.h"
#include "core/analysis/value_stats.h"

namespace ws {
namespace {

/// By the voice's name, so that a row stays in its group while it is left out.
QString roleOf(const Tensor& source, const ModelFacts& facts) {
    static const QRegularExpression numbers(R"(\.\d+(?=\.))");
    const Identity identity = identify(source.name, facts);
    QString role = displayText(identity.role.empty() ? identity.tail : identity.role).remove(numbers);
    if (identity.suffix != "weight")
        role += '.' + displayText(identity.suffix);
    return identity.tower == Tower::Text ? role : msg("%1 · %2", familyTitle(familyOfTower(identity.tower)), role);
}

std::vector<RoleGroup> groupsOf(const CastPlan& plan, const ModelFacts& facts) {
    std::map<QString, RoleGroup> byRole;
    for (const CastRow& row : plan.rows)
        byRole[roleOf(*row.source, facts)].rows.push_back(&row);
    std::vector<RoleGroup> groups;
    for (auto& [role, group] : byRole) {
        group.role = role;
        group.effect = CastEffect::of(group.rows);
        std::set<std::string_view> targets;
        QStringList types;
        QStringList oldTypes;
        for (const CastRow* row : group.rows) {
            group.faults += row->error.isEmpty() ? 0 : 1;
            if (!row->type || !targets.insert(row->target).second)
                continue;
            group.bytes += row->bytes;
            types << displayText(row->type->name);
            if (row->oldType && row->oldType != row->type)
                oldTypes << displayText(row->oldType->name);
        }
        types.removeDuplicates();
        oldTypes.removeDuplicates();
        group.types = oldTypes.isEmpty() ? types.join(", ") : msg("%1 (was %2)", types.join(", "), oldTypes.join(", "));
        groups.push_back(std::move(group));
    }
    return groups;
}

std::vector<double> movementsOf(const CastPlan& plan, const Model& target) {
    const NameIndex names = indexByName(target.tensors);
    std::vector<double> movements(target.tensors.size(), noFigure);
    for (const CastRow& row : plan.rows) {
        const double share = row.movement ? row.movement->share() : noFigure;
        if (const auto found = names.find(row.target); found != names.end())
            movements[found->second] = std::fmax(movements[found->second], share);
    }
    return movements;
}

LayerGrid withMovedRoles(const LayerGrid& whole, const std::vector<double>& movements) {
    std::set<size_t> moved;
    for (const auto& [place, cell] : whole.cells) {
        if (std::ranges::any_of(cell.tensors, [&](size_t position) { return !std::isnan(movements[position]); }))
            moved.insert(place.first);
    }
    LayerGrid grid{.title = whole.title, .layers = whole.layers};
    for (const size_t role : moved) {
        for (auto at = whole.cells.lower_bound({role, 0}); at != whole.cells.end() && at->first.first == role; ++at)
            grid.cells[{grid.roles.size(), at->first.second}] = at->second;
        grid.roles.push_back(whole.roles[role]);
    }
    return grid;
}

} // namespace

ShownCastPtr ShownCast::of(const CastInputs& inputs, CastOptions options, const Snapshot& target) {
    options.measuresReplacements = true;
    auto shown = std::make_shared<ShownCast>(ShownCast{planCast(inputs, options)});
    shown->effect = CastEffect::of(shown->plan);
    shown->groups = groupsOf(shown->plan, inputs.voice.facts.orElse(inputs.targetFacts));
    shown->movements = movementsOf(shown->plan, *target.model);
    auto grids = std::make_shared<Snapshot>(Snapshot{.model = target.model});
    for (const LayerGrid& whole : target.inventory.grids) {
        if (LayerGrid grid = withMovedRoles(whole, shown->movements); !grid.roles.empty())
            grids->inventory.grids.push_back(std::move(grid));
    }
    shown->grids = std::move(grids);
    shown->warnings = changedSourceNotices(*inputs.voice.model);
    if (const ModelPtr& result = shown->plan.result) {
        shown->sizeChange = describeSizeChange(fileSizesOf(*inputs.target), fileSizesOf(*result));
        shown->warnings += repeatedChangeNotices(*inputs.target, *result);
    }
    return shown;
}

} // namespace ws
