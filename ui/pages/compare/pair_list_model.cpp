#include "ui/pages/compare/pair_list_model.h"

#include "core/analysis/figures.h"
#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/data_table.h"

#include <numeric>

namespace ws {
namespace {

const ErrorFigure* figureIn(int column) {
    const bool isFigure = column >= PairListModel::RelativeRmse && column <= PairListModel::Snr;
    return isFigure ? &errorFigures()[column - PairListModel::RelativeRmse] : nullptr;
}

int pairAlignment(int column) {
    return Qt::AlignVCenter | (figureIn(column) ? Qt::AlignRight : Qt::AlignLeft);
}

Type typeOf(const TensorPair& pair) {
    return (pair.tensor ? pair.tensor : pair.references.front())->storedType();
}

Ink inkOf(const PairResult& result, int column) {
    if (column == PairListModel::Name)
        return Ink::Text;
    constexpr std::array calm{Likeness::Pending, Likeness::Identical, Likeness::Rounded, Likeness::NotDownloaded};
    if (std::ranges::count(calm, result.likeness) > 0 || column == PairListModel::Note)
        return Ink::Muted;
    if (column != PairListModel::Status)
        return Ink::Text;
    return std::isinf(result.badness())             ? Ink::Danger
           : result.likeness == Likeness::Different ? Ink::Text
                                                    : Ink::Warning;
}

} // namespace

void PairListModel::setComparison(const Comparison* comparison) {
    beginResetModel();
    m_comparison = comparison;
    m_paired = comparison ? comparison->paired() : nullptr;
    m_order = sortedPairs();
    endResetModel();
}

const PairResult& PairListModel::resultOf(size_t pair) const {
    static const PairResult none;
    return m_comparison && m_comparison->paired() == m_paired ? m_comparison->results()[pair] : none;
}

void PairListModel::catchUp() {
    if (m_sortColumn > Name && m_sortColumn != Types)
        sort(m_sortColumn, m_sortOrder);
    if (!m_order.empty())
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
}

double PairListModel::sortKeyOf(size_t pair) const {
    const PairResult& result = resultOf(pair);
    switch (m_sortColumn) {
    case Name:
        return static_cast<double>(m_paired->nameRanks[pair]);
    case Status:
        return result.likeness == Likeness::Pending ? noFigure : static_cast<int>(result.likeness);
    case Types:
        return typeOf(m_paired->pairs[pair])->bitsPerWeight() +
               static_cast<double>(typeOf(m_paired->pairs[pair])->ggmlId) * 1e-6;
    case RelativeRmse:
        return result.error ? result.badness() : noFigure;
    case Note:
        return noteOn(m_paired->pairs[pair], result).isEmpty() ? noFigure : 0;
    default:
        return result.error ? figureIn(m_sortColumn)->of(*result.error) : noFigure;
    }
}

std::vector<size_t> PairListModel::sortedPairs() const {
    std::vector<size_t> order(m_paired ? m_paired->pairs.size() : 0);
    std::iota(order.begin(), order.end(), 0);
    if (m_sortColumn < 0)
        return order;
    std::vector<double> keys(order.size());
    std::ranges::transform(order, keys.begin(), [this](size_t pair) {
        return m_sortOrder == Qt::AscendingOrder ? sortKeyOf(pair) : -sortKeyOf(pair);
    });
    const auto without = std::ranges::stable_partition(order, [&](size_t pair) { return !std::isnan(keys[pair]); });
    std::ranges::stable_sort(order.begin(), without.begin(), {}, [&](size_t pair) { return keys[pair]; });
    return order;
}

void PairListModel::sort(int column, Qt::SortOrder order) {
    m_sortColumn = column;
    m_sortOrder = order;
    std::vector<size_t> sorted = sortedPairs();
    if (sorted == m_order)
        return;
    Q_EMIT layoutAboutToBeChanged({}, VerticalSortHint);
    std::vector<int> rows(sorted.size());
    for (size_t row = 0; row < sorted.size(); ++row)
        rows[sorted[row]] = static_cast<int>(row);
    const QModelIndexList before = persistentIndexList();
    QModelIndexList after;
    for (const QModelIndex& cell : before)
        after << index(rows[m_order[cell.row()]], cell.column());
    m_order = std::move(sorted);
    changePersistentIndexList(before, after);
    Q_EMIT layoutChanged({}, VerticalSortHint);
}

QModelIndex PairListModel::indexOf(size_t pair) const {
    return index(static_cast<int>(std::ranges::find(m_order, pair) - m_order.begin()), Name);
}

int PairListModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_order.size());
}

int PairListModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

QString PairListModel::textOf(size_t pair, int column) const {
    const PairResult& result = resultOf(pair);
    // The figures are of the finite values, and would make light of the rest.
    if (figureIn(column) && result.error && result.error->unequalNonFinite > 0)
        return column == RelativeRmse ? formatShare(result.badness()) : QString();
    if (const ErrorFigure* figure = figureIn(column))
        return result.error && result.likeness != Likeness::Identical ? figure->textOf(*result.error) : QString();
    switch (column) {
    case Name:
        return displayText(m_paired->pairs[pair].name());
    case Status:
        return result.error && result.error->unequalNonFinite > 0 ? tr("NaN or ∞") : likenessTitle(result.likeness);
    case Note:
        return noteOn(m_paired->pairs[pair], result);
    default:
        return {};
    }
}

QVariant PairListModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const size_t pair = m_order[index.row()];
    const PairResult& result = resultOf(pair);
    const int column = index.column();
    switch (role) {
    case Qt::DisplayRole:
        return textOf(pair, column);
    case ExportRole:
    case Qt::AccessibleTextRole:
        if (figureIn(column) && result.error)
            return exactFigure(figureIn(column)->of(*result.error));
        return column == Types ? displayText(typeOf(m_paired->pairs[pair])->name) : textOf(pair, column);
    case Qt::ToolTipRole:
        return plainToolTip(textOf(pair, column == Name ? Name : Note));
    case Qt::TextAlignmentRole:
        return pairAlignment(column);
    case Qt::ForegroundRole:
        return ink(inkOf(result, column));
    case TypeRole:
        return column == Types ? QVariant::fromValue(typeOf(m_paired->pairs[pair])) : QVariant();
    default:
        return {};
    }
}

QVariant PairListModel::headerData(int section, Qt::Orientation /*orientation*/, int role) const {
    const ErrorFigure* figure = figureIn(section);
    if (role == Qt::DisplayRole)
        return figure ? msg(figure->title)
                      : QStringList{tr("Tensor"), tr("Status"), tr("Type")}.value(section, tr("Note"));
    if (role == Qt::ToolTipRole && figure)
        return plainToolTip(msg(figure->help));
    if (role == Qt::InitialSortOrderRole)
        return section == Name || section == Cosine || section == Snr ? Qt::AscendingOrder : Qt::DescendingOrder;
    return role == Qt::TextAlignmentRole ? pairAlignment(section) : QVariant();
}

} // namespace ws
