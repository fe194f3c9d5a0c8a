#include "ui/pages/tensors/tensor_list_model.h"

#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/data_table.h"

namespace ws {
namespace {

using Node = TensorListing::Node;

int tensorAlignment(int column) {
    return Qt::AlignVCenter | (column == ParametersColumn || column == SizeColumn ? Qt::AlignRight : Qt::AlignLeft);
}

/// What a row describes: a tensor, a stored part of one, or null for a group.
const Tensor* shownIn(const TensorListing& listing, const Node& node) {
    return node.part ? node.part : listing.tensorOf(node).get();
}

} // namespace

void TensorListModel::setListing(std::shared_ptr<const TensorListing> listing) {
    beginResetModel();
    m_listing = std::move(listing);
    endResetModel();
}

const Node& TensorListModel::nodeAt(const QModelIndex& index) const {
    return m_listing->nodes[index.isValid() ? index.internalId() : 0];
}

std::vector<size_t> TensorListModel::tensorsIn(const QItemSelection& selection) const {
    std::vector<size_t> pending;
    for (const QItemSelectionRange& range : selection) {
        const std::vector<size_t>& children = nodeAt(range.parent()).children;
        pending.insert(pending.end(), children.begin() + range.top(), children.begin() + range.bottom() + 1);
    }
    std::vector<size_t> positions;
    while (!pending.empty()) {
        const Node& node = m_listing->nodes[pending.back()];
        pending.pop_back();
        pending.insert(pending.end(), node.children.begin(), node.children.end());
        if (node.tensor)
            positions.push_back(*node.tensor);
    }
    std::ranges::sort(positions);
    positions.erase(std::ranges::unique(positions).begin(), positions.end());
    return positions;
}

QItemSelection TensorListModel::selectionOf(const std::unordered_set<uint64_t>& ids) const {
    QItemSelection selection;
    const auto isWanted = [&](size_t child) {
        const TensorPtr tensor = m_listing->tensorOf(m_listing->nodes[child]);
        return tensor && !m_listing->nodes[child].part && ids.contains(tensor->id);
    };
    for (size_t group = 0; group < m_listing->nodes.size() && !ids.empty(); ++group) {
        const std::vector<size_t>& children = m_listing->nodes[group].children;
        for (auto first = std::ranges::find_if(children, isWanted); first != children.end();) {
            const auto end = std::find_if_not(first, children.end(), isWanted);
            const size_t last = *std::prev(end);
            selection.select(createIndex(m_listing->nodes[*first].row, 0, *first),
                             createIndex(m_listing->nodes[last].row, TensorColumnCount - 1, last));
            first = std::find_if(end, children.end(), isWanted);
        }
    }
    return selection;
}

QModelIndex TensorListModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent) ? createIndex(row, column, nodeAt(parent).children[row]) : QModelIndex();
}

QModelIndex TensorListModel::parent(const QModelIndex& child) const {
    const size_t parent = nodeAt(child).parent;
    return parent == 0 ? QModelIndex() : createIndex(m_listing->nodes[parent].row, 0, parent);
}

int TensorListModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(nodeAt(parent).children.size());
}

int TensorListModel::columnCount(const QModelIndex& /*parent*/) const {
    return TensorColumnCount;
}

QString TensorListModel::textOf(const Node& node, int column) const {
    const Tensor* tensor = shownIn(*m_listing, node);
    switch (column) {
    case NameColumn:
        return displayText(node.label);
    case TypeColumn:
        return node.type ? QString() : tr("mixed");
    case ShapeColumn:
        return tensor ? formatShape(tensor->data.shape) : counted(node.tally.tensors, "%1 tensor", "%1 tensors");
    case ParametersColumn:
        return node.part ? QString() : formatParameters(node.tally.parameters);
    case SizeColumn:
        return formatBytes(node.tally.bytes);
    default:
        return node.tensor && !node.part ? familyTitle(m_listing->snapshot->inventory.identities[*node.tensor].family)
                                         : QString();
    }
}

QVariant TensorListModel::exactValueOf(const Node& node, int column) const {
    const Tensor* tensor = shownIn(*m_listing, node);
    if (column == NameColumn && tensor)
        return displayText(tensor->name);
    if (column == TypeColumn && node.type)
        return displayText(node.type->name);
    if ((column == ParametersColumn && !node.part) || column == SizeColumn)
        return QString::number(column == SizeColumn ? node.tally.bytes : node.tally.parameters);
    return textOf(node, column);
}

QIcon TensorListModel::markOf(const Node& node) const {
    const Tensor* tensor = shownIn(*m_listing, node);
    if (tensor && (!tensor->whyMissing.isEmpty() || (tensor->packing && !tensor->packing->fault.isEmpty())))
        return icon("error", Ink::Danger);
    return node.isChanged ? icon("edit", Ink::Accent) : QIcon();
}

QVariant TensorListModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Node& node = nodeAt(index);
    const Tensor* tensor = shownIn(*m_listing, node);
    const int column = index.column();
    switch (role) {
    case Qt::DisplayRole:
        return textOf(node, column);
    case ExportRole:
    case Qt::AccessibleTextRole:
        return exactValueOf(node, column);
    case Qt::TextAlignmentRole:
        return tensorAlignment(column);
    case TypeRole:
        return column == TypeColumn ? QVariant::fromValue(node.type) : QVariant();
    case ShareRole:
        return column == SizeColumn ? static_cast<double>(node.tally.bytes) /
                                          static_cast<double>(std::max<uint64_t>(m_listing->largestBytes, 1))
                                    : QVariant();
    case Qt::DecorationRole:
        return column == NameColumn && !markOf(node).isNull() ? markOf(node) : QVariant();
    case Qt::ForegroundRole:
        if (column == NameColumn)
            return ink(node.isChanged ? Ink::Accent : node.part ? Ink::Muted : Ink::Text);
        return ink(column == FamilyColumn || !tensor || node.part ? Ink::Muted : Ink::Text);
    case Qt::ToolTipRole:
        if (column == ShapeColumn)
            return plainToolTip(textOf(node, column));
        return tensor && column == NameColumn
                   ? plainToolTip(QStringList{displayText(tensor->name), tensor->change,
                                              tensor->packing ? tensor->whyUnusable() : tensor->whyMissing}
                                      .join('\n')
                                      .trimmed())
                   : QVariant();
    default:
        return {};
    }
}

QVariant TensorListModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::DisplayRole)
        return QStringList{tr("Name"), tr("Type"), tr("Shape"), tr("Parameters"), tr("Size"), tr("Family")}.value(
            section);
    return role == Qt::TextAlignmentRole ? tensorAlignment(section) : QVariant();
}

Qt::ItemFlags TensorListModel::flags(const QModelIndex& index) const {
    if (!index.isValid())
        return Qt::NoItemFlags;
    const Qt::ItemFlags flags = Qt::ItemIsEnabled | Qt::ItemIsSelectable | Qt::ItemIsDragEnabled;
    return nodeAt(index).children.empty() ? flags | Qt::ItemNeverHasChildren : flags;
}

} // namespace ws
