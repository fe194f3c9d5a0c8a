#pragma once

#include <QAbstractTableModel>

#include <functional>

namespace ws {

/// A flat table whose cells a function gives on demand, so that any number of rows costs nothing to show.
class RowsModel : public QAbstractTableModel {
public:
    struct Column {
        QString title;
        Qt::Alignment alignment = Qt::AlignLeft;
    };

    RowsModel(std::vector<Column> columns, QObject* parent)
        : QAbstractTableModel(parent), m_columns(std::move(columns)) {}

    std::function<QVariant(size_t row, int column, int role)> cell;

    /// Optional: further flags, and what takes an edit.
    std::function<Qt::ItemFlags(size_t row, int column)> moreFlags;
    std::function<void(size_t row, int column, int role, const QVariant& value)> edit;

    /// Call when the cells have changed. With as many rows as before, the view keeps its place and its selection.
    void refresh(size_t rows);
    void refreshColumn(int column);

    int rowCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : m_rows; }
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

private:
    std::vector<Column> m_columns;
    int m_rows = 0;
};

} // namespace ws
