#pragma once

#include "core/export/logged_operations.h"
#include "ui/widgets/rows_model.h"

/// The operation log as a table.
namespace ws {

/// The operations of a log that pass a filter.
struct HistoryRows {
    std::shared_ptr<const OperationLog> log = std::make_shared<OperationLog>();
    std::vector<const LoggedOperation*> shown;

    /// Those that hold every word of `filter`.
    static HistoryRows of(std::shared_ptr<const OperationLog> log, const QString& filter, const Job& job);

    static std::vector<RowsModel::Column> columns();
    QVariant cell(size_t row, int column, int role) const;

    /// "3 of 120 exports · 1 damaged line left out"
    QString summary() const;
};

} // namespace ws
