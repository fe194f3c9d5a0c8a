#include "ui/pages/metadata/metadata_models.h"

#include "core/edit/keys/known_keys.h"
#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/data_table.h"

namespace ws {

QString pendingChangeOf(const KeyRow& row) {
    if (row.state != KeyRow::State::Changed)
        return row.state == KeyRow::State::Same ? QString()
                                                : msg(row.state == KeyRow::State::Added ? "Added" : "Removed");
    if (KeyType::of(*row.original) != KeyType::of(*row.value))
        return msg("Changed from %1 %2", row.original->typeText(), row.original->preview(40));
    const QString old = row.original->preview(40);
    return old.isEmpty() || old.contains("…") ? msg("Changed") : msg("Changed from %1", old);
}

void KeysModel::setRows(std::vector<KeyRow> rows) {
    beginResetModel();
    m_rows = std::move(rows);
    endResetModel();
}

int KeysModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int KeysModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant KeysModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const KeyRow& row = m_rows[static_cast<size_t>(index.row())];
    const int column = index.column();
    switch (role) {
    case Qt::DisplayRole:
        return column == KeyColumn ? displayText(row.key) : column == TypeColumn ? row.type : row.summary();
    case ExportRole:
        if (column == ValueColumn && row.state == KeyRow::State::Removed)
            return tr("(removed)");
        return column == ValueColumn && !row.value->isArray ? row.value->itemText(0) : QVariant();
    case Qt::DecorationRole:
        if (column != KeyColumn || row.state == KeyRow::State::Same)
            return {};
        return icon(row.state == KeyRow::State::Added     ? "add"
                    : row.state == KeyRow::State::Removed ? "remove"
                                                          : "edit",
                    Ink::Accent);
    case Qt::ForegroundRole:
        if (column == TypeColumn || row.state == KeyRow::State::Removed)
            return ink(Ink::Muted);
        return ink(row.state == KeyRow::State::Same ? Ink::Text : Ink::Accent);
    case Qt::FontRole: {
        QFont font;
        font.setStrikeOut(true);
        return row.state == KeyRow::State::Removed ? font : QVariant();
    }
    case Qt::ToolTipRole:
    case Qt::AccessibleDescriptionRole: {
        const QString text = (data(index, Qt::DisplayRole).toString() + '\n' + pendingChangeOf(row)).trimmed();
        return role == Qt::ToolTipRole ? plainToolTip(text) : pendingChangeOf(row);
    }
    default:
        return {};
    }
}

QVariant KeysModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    return QStringList{tr("Key"), tr("Type"), tr("Value")}.value(section);
}

void ItemsModel::setArray(KeyRow array) {
    if (rowCount() > 0 && array.value && array.isSameRow(m_array) && array.value->size() == m_array.value->size()) {
        m_array = std::move(array);
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, 0));
        return;
    }
    beginResetModel();
    m_array = std::move(array);
    endResetModel();
}

int ItemsModel::rowCount(const QModelIndex& parent) const {
    // A view keeps a record for each row, which an array of many millions would make slow.
    constexpr size_t mostRows = 1'000'000;
    return parent.isValid() || !m_array.value ? 0 : static_cast<int>(std::min(m_array.value->size(), mostRows));
}

int ItemsModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : 1;
}

QVariant ItemsModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Value& array = *m_array.value;
    const auto item = static_cast<size_t>(index.row());
    if (role == Qt::DisplayRole) {
        const std::string_view name = choiceName(m_array.key, array.count(item));
        return name.empty() ? array.itemText(item) : array.itemText(item) + " · " + displayText(name);
    }
    if (m_array.state != KeyRow::State::Changed || isSameItem(array, m_array.original.get(), item))
        return {};
    if (role == Qt::DecorationRole)
        return icon("edit", Ink::Accent);
    return role == Qt::ForegroundRole ? ink(Ink::Accent) : QVariant();
}

QVariant ItemsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    return orientation == Qt::Vertical && role == Qt::DisplayRole ? QString::number(section) : QVariant();
}

} // namespace ws
