#pragma once

#include "ui/cast/shown_cast.h"

#include <QAbstractTableModel>

namespace ws {

/// A row for each role of a cast. Unticking one leaves out all its tensors.
class CastRolesModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : uint8_t { Role, Moves, Survives, Tensors, Furthest, Types, Size, ColumnCount };

    CastRolesModel(CastOptions& options, QObject* parent) : QAbstractTableModel(parent), m_options(options) {}

    void setCast(ShownCastPtr shown);
    const RoleGroup& groupAt(int row) const { return m_shown->groups[static_cast<size_t>(row)]; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

Q_SIGNALS:
    void optionsEdited();

private:
    CastOptions& m_options;
    ShownCastPtr m_shown;
};

} // namespace ws
