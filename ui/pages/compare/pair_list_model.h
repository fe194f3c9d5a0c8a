#pragma once

#include "ui/document/comparison.h"

#include <QAbstractTableModel>
#include <QPointer>

namespace ws {

/// The pairs of a comparison, with their results so far.
class PairListModel : public QAbstractTableModel {
    Q_OBJECT

public:
    /// The figures of errorFigures() lie between the type and the note.
    enum Column : uint8_t { Name, Status, Types, RelativeRmse, Rmse, Largest, Cosine, Snr, Note, ColumnCount };

    using QAbstractTableModel::QAbstractTableModel;

    /// Starts again with its pairs, or with none.
    void setComparison(const Comparison* comparison);

    /// Shows the results that have arrived, and keeps the rows in order.
    void catchUp();

    /// The position in Pairing::pairs.
    size_t pairAt(int row) const { return m_order[row]; }
    QModelIndex indexOf(size_t pair) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

private:
    QString textOf(size_t pair, int column) const;

    /// NaN for a cell without a value, which goes last in either order.
    double sortKeyOf(size_t pair) const;
    std::vector<size_t> sortedPairs() const;
    const PairResult& resultOf(size_t pair) const;

    QPointer<const Comparison> m_comparison;
    PairedModelsPtr m_paired;
    std::vector<size_t> m_order;
    int m_sortColumn = -1;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
};

} // namespace ws
