#include "ui/cast/cast_roles_model.h"

#include "core/analysis/figures.h"
#include "ui/style/theme.h"

namespace ws {
namespace {

using enum CastRolesModel::Column;

bool isErasedOverall(const CastEffect& effect) {
    return effect.survival && *effect.survival < leastSurvival && !effect.countsOldRounding;
}

Qt::CheckState stateOf(const RoleGroup& group) {
    const auto isTaken = [](const CastRow* row) {
        return row->status != CastRow::Status::Excluded && row->status != CastRow::Status::Skipped;
    };
    const auto taken = std::ranges::count_if(group.rows, isTaken);
    return taken == 0 ? Qt::Unchecked : taken == std::ssize(group.rows) ? Qt::Checked : Qt::PartiallyChecked;
}

QString roleText(const RoleGroup& group, int column) {
    const CastEffect& effect = group.effect;
    switch (column) {
    case Role:
        return group.role;
    case Moves:
        return effect.movement ? formatShare(*effect.movement) : QString();
    case Survives:
        return effect.survival ? msg(isErasedOverall(effect) ? "only %1" : "%1", formatSurvival(*effect.survival))
                               : QString();
    case Tensors:
        return formatCount(group.rows.size());
    case Furthest:
        if (group.faults > 0)
            return msg("%1 cannot be cast", group.faults);
        if (!effect.furthest || !effect.furthest->movement)
            return stateOf(group) == Qt::Unchecked ? msg("left out") : QString();
        return msg("%1 in %2", formatShare(effect.furthest->movement->share()), effect.furthest->target);
    case Types:
        return group.types;
    default:
        return group.bytes > 0 ? formatBytes(group.bytes) : QString();
    }
}

int roleAlignment(int column) {
    return Qt::AlignVCenter |
           (column == Role || column == Furthest || column == Types ? Qt::AlignLeft : Qt::AlignRight);
}

} // namespace

void CastRolesModel::setCast(ShownCastPtr shown) {
    // With the same number of rows the view keeps its place and its current cell.
    const bool isSameSize = rowCount() > 0 && rowCount() == std::ssize(shown->groups);
    if (!isSameSize)
        beginResetModel();
    m_shown = std::move(shown);
    if (isSameSize)
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
    else
        endResetModel();
}

int CastRolesModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() || !m_shown ? 0 : static_cast<int>(m_shown->groups.size());
}

int CastRolesModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant CastRolesModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const RoleGroup& group = groupAt(index.row());
    const int column = index.column();
    const bool isAlarming =
        (column == Survives && isErasedOverall(group.effect)) || (column == Furthest && group.faults > 0);
    switch (role) {
    case Qt::DisplayRole:
        return roleText(group, column);
    case Qt::CheckStateRole:
        return column == Role ? stateOf(group) : QVariant();
    case Qt::TextAlignmentRole:
        return roleAlignment(column);
    case Qt::ForegroundRole:
        return ink(stateOf(group) == Qt::Unchecked ? Ink::Disabled
                   : isAlarming                    ? Ink::Danger
                   : column > Survives             ? Ink::Muted
                                                   : Ink::Text);
    default:
        return {};
    }
}

QVariant CastRolesModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::DisplayRole)
        return QStringList{tr("Role"),     tr("Moves"), tr("Survives"), tr("Tensors"),
                           tr("Furthest"), tr("Type"),  tr("Size")}
            .value(section);
    return role == Qt::TextAlignmentRole ? roleAlignment(section) : QVariant();
}

Qt::ItemFlags CastRolesModel::flags(const QModelIndex& index) const {
    Qt::ItemFlags flags = QAbstractTableModel::flags(index);
    // What the plan skips by itself cannot be ticked back.
    const auto isSkipped = [](const CastRow* row) { return row->status == CastRow::Status::Skipped; };
    return flags.setFlag(Qt::ItemIsUserCheckable, index.isValid() && index.column() == Role &&
                                                      !std::ranges::all_of(groupAt(index.row()).rows, isSkipped));
}

bool CastRolesModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (!index.isValid() || role != Qt::CheckStateRole)
        return false;
    std::set<std::string> names;
    for (const CastRow* row : groupAt(index.row()).rows)
        names.insert(row->source->name);
    std::erase_if(m_options.excluded, [&](const std::string& name) { return names.contains(name); });
    if (value.toInt() == Qt::Unchecked)
        std::ranges::copy(names, std::back_inserter(m_options.excluded));
    Q_EMIT optionsEdited();
    return true;
}

} // namespace ws
