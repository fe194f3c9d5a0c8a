#include "ui/history/history_dialog.h"

#include "core/export/operation_log.h"
#include "ui/style/plain_text.h"

#include <QDesktopServices>

namespace ws {
namespace {

QString detailsOf(const LoggedOperation& entry) {
    QStringList lines{msg("Model:\t%1", displayPath(entry.target)), msg("Output:\t%1", displayPath(entry.output)),
                      msg("Types:\t%1", entry.types), msg("Tensors:\t%1", entry.tensors)};
    if (!entry.changes.isEmpty())
        lines.insert(2, msg("Changes:\t%1", entry.changes));
    if (!entry.error.isEmpty())
        lines.prepend(msg("Error:\t%1", displayLines(entry.error.toStdString())));
    return lines.join('\n');
}

} // namespace

HistoryDialog::HistoryDialog(QWidget& window, Workspace& workspace) : ToolWindow(window, "historyWindow", {140, 38}) {
    setWindowTitle(tr("History"));
    m_filter->setObjectName("historyFilter");
    m_summary->setObjectName("historySummary");
    connect(m_filter, &QLineEdit::textChanged, this, &HistoryDialog::applyFilter);
    m_details->setObjectName("card");
    m_details->setAccessibleName(tr("About the selected export"));
    m_details->setReadOnly(true);
    m_details->document()->setDocumentMargin(10);
    m_details->setFixedHeight(6 * fontMetrics().lineSpacing() + 26);

    auto* top = new QHBoxLayout;
    top->addWidget(m_filter, 1);
    top->addWidget(m_table->makeSaveButton());
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 16, 20, 16);
    rows->setSpacing(10);
    rows->addLayout(top);
    rows->addWidget(makeTable(), 1);
    rows->addWidget(m_details);
    rows->addLayout(makeButtons(workspace));
    m_open->setDefault(true);
    showCurrent();
    connect(&m_files, &FileWatch::changed, this, &HistoryDialog::readLog);
    readLog();
}

QWidget* HistoryDialog::makeTable() {
    m_model->cell = [this](size_t row, int column, int role) { return m_rows.cell(row, column, role); };
    m_table->setObjectName("historyTable");
    m_table->setModel(m_model);
    m_table->setColumnWidths({16, 9, 0, 0, 16, 7, 12});
    m_table->setEmptyText(tr("Reading the log…"));
    m_table->continueFrom(*m_filter);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &HistoryDialog::showCurrent);
    connect(m_table, &DataTable::doubleClicked, m_open, &QPushButton::click);
    return onCard(m_table);
}

QLayout* HistoryDialog::makeButtons(Workspace& workspace) {
    m_open->setObjectName("openLogged");

    connect(m_showInFolder, &QPushButton::clicked, this,
            [this] { QDesktopServices::openUrl(QUrl::fromLocalFile(QFileInfo(current()->output).absolutePath())); });
    connect(m_open, &QPushButton::clicked, this, [this, &workspace] {
        workspace.open({current()->output});
        accept();
    });
    return buttonRow(*this, m_summary, QDialogButtonBox::Close, {m_showInFolder, m_open});
}

void HistoryDialog::readLog() {
    // The folder tells when the first export makes the log.
    QDir().mkpath(dataFolder());
    m_files.watch({dataFolder(), operationLogPath()});
    m_reading.start(
        {}, Job::Priority::Interactive,
        [](const Job& job) { return std::make_shared<const OperationLog>(readOperationLog(operationLogPath(), job)); },
        [this](const Result<std::shared_ptr<const OperationLog>>& log) {
            m_log = log.value_or(nullptr);
            if (log) {
                applyFilter();
                return;
            }
            m_filtering.cancel();
            showRows({});
            m_table->setEmptyText(log.error().message());
        });
}

void HistoryDialog::applyFilter() {
    if (!m_log)
        return;
    m_filtering.start(
        {}, Job::Priority::Interactive,
        [log = m_log, filter = m_filter->text()](const Job& job) { return HistoryRows::of(log, filter, job); },
        [this](const Result<HistoryRows>& rows) { showRows(rows.value_or(HistoryRows())); });
}

void HistoryDialog::showRows(HistoryRows rows) {
    // The newest row stays the current one as more arrive; any other is followed to its new place.
    const uint64_t line = m_table->currentIndex().row() > 0 ? current()->line : 0;
    m_model->refresh(0);
    m_rows = std::move(rows);
    m_model->refresh(m_rows.shown.size());
    const auto same = std::ranges::find(m_rows.shown, line, &LoggedOperation::line);
    m_table->setCurrentIndex(
        m_model->index(same == m_rows.shown.end() ? 0 : static_cast<int>(same - m_rows.shown.begin()), 0));
    m_table->setEmptyText(m_rows.log->operations.empty()
                              ? tr("Nothing has been exported yet. Every export is listed here.")
                              : tr("No export matches the filter."));
    m_summary->setText(m_rows.summary());
    showCurrent();
}

const LoggedOperation* HistoryDialog::current() const {
    const QModelIndex index = m_table->currentIndex();
    return index.isValid() ? m_rows.shown[static_cast<size_t>(index.row())] : nullptr;
}

void HistoryDialog::showCurrent() {
    const LoggedOperation* entry = current();
    m_details->setPlainText(entry ? detailsOf(*entry) : QString());
    m_details->setVisible(entry != nullptr);
    m_looking.abandon();
    // Only a result that is on this computer: the log is no way to reach a server.
    const bool mayExist = entry && entry->isDone() && QDir::isAbsolutePath(entry->output);
    m_showInFolder->setEnabled(mayExist);
    m_open->setEnabled(mayExist && !entry->isReplaced);
    if (!mayExist)
        return;
    m_looking.start([path = entry->output] { return QFileInfo::exists(path); },
                    [this, isReplaced = entry->isReplaced](const Result<bool>& exists) {
                        if (!exists.value_or(false)) {
                            m_showInFolder->setEnabled(false);
                            m_open->setEnabled(false);
                            m_details->appendPlainText(tr("Now:\tThe result has been moved or removed."));
                        } else if (isReplaced) {
                            m_details->appendPlainText(tr("Now:\tA later export has replaced this result."));
                        }
                    });
}

void showHistory(QWidget& window, Workspace& workspace) {
    auto* open = window.findChild<HistoryDialog*>();
    (open && open->isVisible() ? open : new HistoryDialog(window, workspace))->present();
}

} // namespace ws
