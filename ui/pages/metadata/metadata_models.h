#pragma once

#include "ui/pages/metadata/metadata_rows.h"

#include <QAbstractTableModel>

namespace ws {

/// "Changed from 8192", or nothing for a row without a pending change.
QString pendingChangeOf(const KeyRow& row);

class KeysModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : uint8_t { KeyColumn, TypeColumn, ValueColumn, ColumnCount };

    using QAbstractTableModel::QAbstractTableModel;

    void setRows(std::vector<KeyRow> rows);
    const std::vector<KeyRow>& rows() const { return m_rows; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<KeyRow> m_rows;
};

/// The items of one array, which may be a whole vocabulary.
class ItemsModel : public QAbstractTableModel {
    Q_OBJECT

public:
    using QAbstractTableModel::QAbstractTableModel;

    /// Another state of the same array keeps the view where it is.
    void setArray(KeyRow array);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    KeyRow m_array;
};

} // namespace ws
