#include "ui/cast/cast_rows_model.h"

#include "core/analysis/figures.h"
#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/data_table.h"

namespace ws {
namespace {

bool isLeftOut(const CastRow& row) {
    return row.status == CastRow::Status::Excluded || row.status == CastRow::Status::Skipped;
}

int alignmentOf(int column) {
    const bool isFigure =
        column == CastRowsModel::Moves || column == CastRowsModel::Survives || column >= CastRowsModel::AddedError;
    return Qt::AlignVCenter | (isFigure ? Qt::AlignRight : Qt::AlignLeft);
}

bool isErased(const CastRow& row) {
    return row.survival && *row.survival < leastSurvival && !row.countsOldRounding;
}

QString survivalText(const CastRow& row) {
    if (!row.survival)
        return row.isBlend ? msg("unknown") : QString();
    return msg(isErased(row) ? "only %1" : "%1", formatSurvival(*row.survival));
}

Ink inkOf(const CastRow& row, int column) {
    if (isLeftOut(row))
        return Ink::Disabled;
    if (!row.error.isEmpty() && column != CastRowsModel::Source)
        return column == CastRowsModel::Target && row.target.empty() ? Ink::Accent : Ink::Danger;
    if (column == CastRowsModel::Survives && isErased(row))
        return Ink::Danger;
    return column == CastRowsModel::Matched || column == CastRowsModel::OutputType ? Ink::Muted : Ink::Text;
}

} // namespace

CastRowsModel::CastRowsModel(CastOptions& options, const CastInputs& inputs, QObject* parent)
    : QAbstractTableModel(parent),
      m_options(options),
      m_target(inputs.target),
      m_sources{inputs.voice.model, inputs.target} {
    // Only this column, or an open editor would lose what is typed in it.
    connect(&m_errors, &CastErrors::changed, this,
            [this] { Q_EMIT dataChanged(index(0, AddedError), index(rowCount() - 1, AddedError)); });
}

QString CastRowsModel::errorTextAt(int row) const {
    if (row < 0 || row >= rowCount())
        return {};
    const QString detail = m_errors.detailOf(*m_rows[row]);
    return rowCount() == 1 || detail.isEmpty() ? detail : msg("%1 · %2", m_rows[row]->target, detail);
}

QModelIndex CastRowsModel::indexOf(const std::string& name) const {
    const auto found = std::ranges::find_if(
        m_rows, [&](const CastRow* row) { return row->target == name || row->source->name == name; });
    return index(found == m_rows.end() ? 0 : static_cast<int>(found - m_rows.begin()), Source);
}

void CastRowsModel::setPlan(std::shared_ptr<const CastPlan> plan) {
    // A plan lists its faults first, but a row that is mended must not move from under the pointer.
    std::vector<const CastRow*> rows;
    rows.reserve(plan->rows.size());
    for (const CastRow& row : plan->rows) {
        m_ranks.try_emplace(row.source->id, m_ranks.size());
        rows.push_back(&row);
    }
    std::ranges::stable_sort(rows, {}, [this](const CastRow* row) { return m_ranks[row->source->id]; });

    // With the same number of rows the view keeps its place and its current cell.
    const bool isSameSize = rows.size() == m_rows.size() && !rows.empty();
    if (!isSameSize)
        beginResetModel();
    m_plan = std::move(plan);
    m_rows = std::move(rows);
    m_errors.measure(m_sources, *m_plan);
    if (isSameSize)
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
    else
        endResetModel();
}

int CastRowsModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int CastRowsModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

QString CastRowsModel::textOf(const CastRow& row, int column) const {
    switch (column) {
    case Source:
        return displayText(row.source->name);
    case Target:
        return !row.target.empty() ? "→ " + displayText(row.target)
               : isLeftOut(row)    ? QString()
                                   : tr("Choose a target…");
    case Matched:
        return !row.target.empty()                        ? matchText(row.matchedBy)
               : row.status == CastRow::Status::Unmatched ? tr("no match")
                                                          : QString();
    case Steps:
        return isLeftOut(row)                          ? tr("left out")
               : row.status == CastRow::Status::Failed ? tr("cannot be cast")
                                                       : row.steps.join(", ");
    case OutputType:
        return row.type && row.oldType && row.oldType != row.type ? tr("was %1").arg(displayText(row.oldType->name))
                                                                  : QString();
    case Moves:
        return row.movement ? formatShare(row.movement->share()) : QString();
    case Survives:
        return survivalText(row);
    case AddedError:
        return m_errors.briefOf(row);
    default:
        return row.type ? formatBytes(row.bytes) : QString();
    }
}

QString CastRowsModel::editTextOf(const CastRow& row, int column) const {
    if (column != OutputType)
        return QString::fromStdString(row.target);
    const TypeRequest request = m_options.typeFor(*m_target, row.target, row.source->data.shape);
    return request.type ? displayText(request.type->name) : request.kind == TypeRequest::Kind::Keep ? "keep" : "target";
}

QVariant CastRowsModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const CastRow& row = *m_rows[static_cast<size_t>(index.row())];
    const int column = index.column();
    switch (role) {
    case Qt::DisplayRole:
        return textOf(row, column);
    case ExportRole:
    case Qt::AccessibleTextRole:
        return column == OutputType && row.type ? displayText(row.type->name) : textOf(row, column);
    case Qt::EditRole:
        return editTextOf(row, column);
    case Qt::CheckStateRole:
        return column == Source ? (isLeftOut(row) ? Qt::Unchecked : Qt::Checked) : QVariant();
    case Qt::TextAlignmentRole:
        return alignmentOf(column);
    case Qt::ForegroundRole:
        return ink(inkOf(row, column));
    case Qt::ToolTipRole:
        if (column == Moves && row.movement)
            return plainToolTip(tr("The size of the intended change, as a share of the tensor’s own, from a sample."));
        if (column == Survives && (row.isBlend || row.survival))
            return plainToolTip(row.survival
                                    ? tr("The share of the intended change that is left after rounding to the type, "
                                         "from a sample. Rounding noise can put it a little over 100%.")
                                    : tr("No change was found in these values, or they are not downloaded yet."));
        if (column == AddedError && row.values)
            return plainToolTip(m_errors.detailOf(row));
        return plainToolTip(row.error.isEmpty() ? textOf(row, column) : row.error);
    case TypeRole:
        return column == OutputType ? QVariant::fromValue(row.type) : QVariant();
    case rowLengthRole:
        return QVariant::fromValue(row.values ? rowLength(row.values->shape) : 0);
    case ChoiceRole:
        return column == OutputType && !row.target.empty();
    default:
        return {};
    }
}

QVariant CastRowsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::DisplayRole)
        return QStringList{tr("From the voice"), tr("Onto"), tr("Moves"),     tr("Survives"), tr("Matched by"),
                           tr("What is done"),   tr("Type"), tr("Rel. RMSE"), tr("Size")}
            .value(section);
    return role == Qt::TextAlignmentRole ? alignmentOf(section) : QVariant();
}

Qt::ItemFlags CastRowsModel::flags(const QModelIndex& index) const {
    if (!index.isValid())
        return Qt::NoItemFlags;
    const CastRow& row = *m_rows[static_cast<size_t>(index.row())];
    Qt::ItemFlags flags = Qt::ItemIsEnabled | Qt::ItemIsSelectable | Qt::ItemNeverHasChildren;
    flags.setFlag(Qt::ItemIsUserCheckable, index.column() == Source && row.status != CastRow::Status::Skipped);
    flags.setFlag(Qt::ItemIsEditable, (index.column() == Target && row.status != CastRow::Status::Excluded) ||
                                          (index.column() == OutputType && !row.target.empty()));
    return flags;
}

bool CastRowsModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (!index.isValid())
        return false;
    const CastRow& row = *m_rows[static_cast<size_t>(index.row())];
    const std::string text = value.toString().trimmed().toStdString();
    if (role == Qt::CheckStateRole) {
        std::erase(m_options.excluded, row.source->name);
        if (value.toInt() == Qt::Unchecked)
            m_options.excluded.push_back(row.source->name);
    } else if (role != Qt::EditRole || value.toString() == editTextOf(row, index.column())) {
        return false;
    } else if (index.column() == OutputType) {
        m_options.typeByTarget[row.target] = TypeRequest::parse(text);
    } else if (text.empty()) {
        m_options.targetBySource.erase(row.source->name);
    } else {
        m_options.targetBySource[row.source->name] = text;
    }
    Q_EMIT optionsEdited();
    return true;
}

} // namespace ws
