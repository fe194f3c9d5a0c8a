#pragma once

#include "core/model/model.h"

#include <QAbstractTableModel>

namespace ws {

/// A model's keys, and after them the settings of its config.json.
class KeysModel : public QAbstractTableModel {
    Q_OBJECT

public:
    struct Row {
        QString key;
        QString type;
        ValuePtr value;
    };

    using QAbstractTableModel::QAbstractTableModel;

    /// The rows whose key or value holds `filter`. This takes time in proportion to the number of keys.
    static std::vector<Row> rowsOf(const Model& model, const QString& filter);

    void setRows(std::vector<Row> rows);
    const Row& row(int index) const { return m_rows[static_cast<size_t>(index)]; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<Row> m_rows;
};

/// The items of one array, which may be a whole vocabulary.
class ItemsModel : public QAbstractTableModel {
    Q_OBJECT

public:
    using QAbstractTableModel::QAbstractTableModel;

    void setValue(ValuePtr value);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    ValuePtr m_value;
};

} // namespace ws
