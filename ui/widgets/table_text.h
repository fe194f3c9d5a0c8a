#pragma once

#include <QDeadlineTimer>
#include <QItemSelection>

#include <vector>

namespace ws {

/// Rows of a table as text for a spreadsheet. A group stands for the rows under it. The model must keep its rows until
/// the text is finished.
class TableText {
public:
    /// The header and every row. `afterFirstTitle` is for what must be said of the whole table.
    static TableText csvOf(const QAbstractItemModel& model, const QString& afterFirstTitle = {});

    static TableText tabSeparated(const QItemSelection& rows);

    /// Writes more rows. True when none is left.
    bool writeUntil(QDeadlineTimer deadline);

    /// Writes the rest, and gives the whole.
    QString finish();

private:
    struct Run {
        QModelIndex next;
        int lastRow = 0;
    };

    bool m_isCsv = false;
    std::vector<Run> m_runs; ///< what is left, from the back
    QString m_text;
};

} // namespace ws
