#include "ui/widgets/rows_model.h"

namespace ws {

void RowsModel::refresh(size_t rows) {
    if (static_cast<int>(rows) != m_rows) {
        beginResetModel();
        m_rows = static_cast<int>(rows);
        endResetModel();
    } else if (m_rows > 0) {
        Q_EMIT dataChanged(index(0, 0), index(m_rows - 1, columnCount() - 1));
    }
}

void RowsModel::refreshColumn(int column) {
    if (m_rows > 0)
        Q_EMIT dataChanged(index(0, column), index(m_rows - 1, column));
}

int RowsModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

QVariant RowsModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    if (role == Qt::TextAlignmentRole)
        return headerData(index.column(), Qt::Horizontal, role);
    return cell(static_cast<size_t>(index.row()), index.column(), role);
}

QVariant RowsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    const Column& column = m_columns[static_cast<size_t>(section)];
    if (role == Qt::TextAlignmentRole)
        return (column.alignment | Qt::AlignVCenter).toInt();
    return role == Qt::DisplayRole ? column.title : QVariant();
}

Qt::ItemFlags RowsModel::flags(const QModelIndex& index) const {
    const Qt::ItemFlags usual = QAbstractTableModel::flags(index);
    return index.isValid() && moreFlags ? usual | moreFlags(static_cast<size_t>(index.row()), index.column()) : usual;
}

bool RowsModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (!index.isValid() || !edit)
        return false;
    edit(static_cast<size_t>(index.row()), index.column(), role, value);
    return true;
}

} // namespace ws
