#pragma once

#include "ui/dialogs/tool_window.h"
#include "ui/document/file_watch.h"
#include "ui/document/latest_job.h"
#include "ui/document/workspace.h"
#include "ui/history/history_rows.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"

#include <QPlainTextEdit>

namespace ws {

/// Lists the operation log, and follows it as this or another program adds to it.
class HistoryDialog : public ToolWindow {
    Q_OBJECT

public:
    HistoryDialog(QWidget& window, Workspace& workspace);

private:
    QWidget* makeTable();
    QLayout* makeButtons(Workspace& workspace);

    void readLog();
    void applyFilter();
    void showRows(HistoryRows rows);
    void showCurrent();
    const LoggedOperation* current() const;

    std::shared_ptr<const OperationLog> m_log; ///< null until it has been read
    HistoryRows m_rows;
    RowsModel* m_model = new RowsModel(HistoryRows::columns(), this);
    QLineEdit* m_filter = filterField(tr("Filter by name, type, status or date"));
    DataTable* m_table = new DataTable(tr("History"));
    QPlainTextEdit* m_details = new QPlainTextEdit;
    ElidedLabel* m_summary = new ElidedLabel;
    QPushButton* m_showInFolder = new QPushButton(tr("Show in &folder"));
    QPushButton* m_open = primaryButton(tr("&Open result"));
    FileWatch m_files{std::chrono::milliseconds(100)};
    LatestJob m_reading;
    LatestJob m_filtering;
    LatestRequest m_looking;
};

/// Opens the history, or brings it to the front.
void showHistory(QWidget& window, Workspace& workspace);

} // namespace ws
