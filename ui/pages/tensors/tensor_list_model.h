#pragma once

#include "ui/pages/tensors/tensor_listing.h"

#include <QItemSelection>

#include <unordered_set>

namespace ws {

/// Shows a TensorListing to Qt's views.
class TensorListModel : public QAbstractItemModel {
    Q_OBJECT

public:
    using QAbstractItemModel::QAbstractItemModel;

    void setListing(std::shared_ptr<const TensorListing> listing);
    const TensorListing& listing() const { return *m_listing; }
    const TensorListing::Node& nodeAt(const QModelIndex& index) const;

    /// Positions in Model::tensors, in order, of the selected rows and of everything under them.
    std::vector<size_t> tensorsIn(const QItemSelection& selection) const;

    /// The rows of the tensors with these ids.
    QItemSelection selectionOf(const std::unordered_set<uint64_t>& ids) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;

private:
    QString textOf(const TensorListing::Node& node, int column) const;
    QVariant exactValueOf(const TensorListing::Node& node, int column) const;
    QIcon markOf(const TensorListing::Node& node) const;

    std::shared_ptr<const TensorListing> m_listing = std::make_shared<TensorListing>();
};

} // namespace ws
