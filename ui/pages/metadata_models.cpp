#include "ui/pages/metadata_models.h"

#include "ui/style/theme.h"
#include "ui/widgets/data_table.h"

namespace ws {
namespace {

constexpr qsizetype previewLength = 200;

void addConfigRows(Json object, const QString& prefix, std::vector<KeysModel::Row>& rows) {
    for (const Json member : object.children()) {
        const QString key = prefix + displayText(member.key());
        if (member.isObject() && !member.children().empty()) {
            addConfigRows(member, key + '.', rows);
            continue;
        }
        const std::string text = member.isString()
                                     ? std::string(member.string())
                                     : QByteArray::fromStdString(std::string(member.raw())).simplified().toStdString();
        rows.push_back({key, "config.json", Value::ofString(text)});
    }
}

} // namespace

std::vector<KeysModel::Row> KeysModel::rowsOf(const Model& model, const QString& filter) {
    std::vector<Row> rows;
    for (const auto& [key, value] : model.metadata().entries)
        rows.push_back({displayText(key), value->typeText(), value});
    if (model.config)
        addConfigRows(model.config->root(), {}, rows);
    std::erase_if(rows, [&](const Row& row) {
        return !row.key.contains(filter, Qt::CaseInsensitive) &&
               !row.value->preview(previewLength).contains(filter, Qt::CaseInsensitive);
    });
    return rows;
}

void KeysModel::setRows(std::vector<Row> rows) {
    beginResetModel();
    m_rows = std::move(rows);
    endResetModel();
}

int KeysModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int KeysModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : 3;
}

QVariant KeysModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Row& entry = row(index.row());
    if (role == Qt::DisplayRole)
        return index.column() == 0 ? entry.key : index.column() == 1 ? entry.type : entry.value->preview(previewLength);
    if (role == ExportRole && index.column() == 2 && !entry.value->isArray)
        return entry.value->itemText(0);
    return role == Qt::ForegroundRole && index.column() == 1 ? ink(Ink::Muted) : QVariant();
}

QVariant KeysModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    return QStringList{tr("Key"), tr("Type"), tr("Value")}.value(section);
}

void ItemsModel::setValue(ValuePtr value) {
    beginResetModel();
    m_value = std::move(value);
    endResetModel();
}

int ItemsModel::rowCount(const QModelIndex& parent) const {
    // A view keeps a record for each row, which an array of many millions would make slow.
    constexpr size_t mostRows = 1'000'000;
    return parent.isValid() || !m_value ? 0 : static_cast<int>(std::min(m_value->size(), mostRows));
}

int ItemsModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : 1;
}

QVariant ItemsModel::data(const QModelIndex& index, int role) const {
    return index.isValid() && role == Qt::DisplayRole ? m_value->itemText(static_cast<size_t>(index.row()))
                                                      : QVariant();
}

QVariant ItemsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    return orientation == Qt::Vertical && role == Qt::DisplayRole ? section : QVariant();
}

} // namespace ws
