#include "ui/shell/main_window.h"

#include "ui/dialogs/address_dialog.h"
#include "ui/document/settings.h"
#include "ui/shell/drop_controller.h"
#include "ui/shell/menus.h"
#include "ui/shell/opening_banner.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QCloseEvent>
#include <QCoroSignal>
#include <QScreen>
#include <QStatusBar>

namespace ws {

namespace {

QString statusOf(const Document& document) {
    return document.hasChangesAside() ? msg("Its changes went into the export. Redo puts them on this model again.")
                                      : document.changes().join("; ");
}

} // namespace

MainWindow::MainWindow() {
    setWindowIcon(icon("weightsmith"));
    connect(m_welcome, &WelcomePage::openFileRequested, this, [this] { askAndOpen(false); });
    connect(m_welcome, &WelcomePage::openFolderRequested, this, [this] { askAndOpen(true); });
    connect(m_welcome, &WelcomePage::openAddressRequested, this, [this] { askAndOpenAddress(); });
    connect(m_welcome, &WelcomePage::pathRequested, this, [this](const QString& path) { m_workspace->open({path}); });
    m_stack->addWidget(scrolling(m_welcome));
    m_stack->addWidget(makePages());
    m_workArea = rememberedSplitter("sidebar", Qt::Horizontal, {makeSideColumn(), m_stack}, {270, 600}, 1);
    // The notice is above both, since an export goes on after its model is closed.
    setCentralWidget(new QWidget);
    auto* rows = new QVBoxLayout(centralWidget());
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addWidget(new OpeningBanner(*m_workspace));
    rows->addWidget(m_exports->notice());
    rows->addWidget(m_workArea, 1);
    // The pages give way to a diagram in the notice, or it would push the window past the edge of a small screen.
    connect(m_exports->notice(), &Banner::pictureToggled, this,
            [this](bool isVisible) { m_workArea->setMinimumHeight(isVisible ? 10 * fontMetrics().height() : 0); });
    fillStatusBar();
    new Menus(*this);

    const auto* drops = new DropController(*this, *m_workspace, *m_sidebar, *m_libraryList, *m_view);
    connect(drops, &DropController::castRequested, this, &MainWindow::cast);
    connect(drops, &DropController::filesDroppedOnLibrary, m_voices, &VoiceFlows::addFiles);
    connect(drops, &DropController::tensorsDroppedOnLibrary, m_voices, &VoiceFlows::addTensors);
    connect(m_exports, &ExportFlow::comparisonWanted, m_view, &ModelView::showComparison);
    connect(m_exports, &ExportFlow::measurementWanted, m_view, &ModelView::measureQuality);
    connect(m_library, &LibraryWatch::changed, this, &MainWindow::showSideColumnIfUseful);
    connect(m_workspace, &Workspace::changed, this, &MainWindow::followWorkspace);
    connect(m_workspace, &Workspace::choiceNeeded, this, [this](const QStringList& paths) { chooseAndOpen(paths); });
    connect(m_workspace, &Workspace::failed, this,
            [this](const QString& title, const QString& message) { showError(this, title, message); });
    if (!restoreGeometry(settings::layout("window")))
        resize(QSize(1280, 820).boundedTo(screen()->availableSize() - QSize(16, 56)));
    followWorkspace();
}

// The widgets refer to the workspace, so they go first.
MainWindow::~MainWindow() {
    delete m_workArea;
}

QWidget* MainWindow::makeSideColumn() {
    QToolButton* add = iconButton("add", tr("Add a voice to the library"));
    connect(add, &QToolButton::clicked, this, [this] { m_voices->askAndAdd(); });
    QSplitter* column =
        rememberedSplitter("library", Qt::Vertical, {m_sidebar, makeLibraryPanel(m_libraryList, add)}, {250, 470}, 1);
    const auto makeRoom = [this, column] {
        const int height = std::min(m_sidebar->wantedHeight(), column->height() * 3 / 4);
        if (height > m_sidebar->height())
            column->setSizes({height, column->height() - height});
    };
    connect(m_sidebar, &Sidebar::grew, column, makeRoom, Qt::QueuedConnection);
    // A notice takes height from both lists. An empty library has no use for what comes back.
    const auto takeSpareRoom = [this, makeRoom] {
        if (m_library->voices().empty())
            makeRoom();
    };
    connect(m_workspace, &Workspace::changed, column, takeSpareRoom, Qt::QueuedConnection);
    return column;
}

void MainWindow::showSideColumnIfUseful() {
    m_workArea->widget(0)->setVisible(!m_workspace->documents().empty() || !m_library->voices().empty());
}

QWidget* MainWindow::makePages() {
    m_staleBanner->setAccessibleName(tr("The file has changed"));
    QPushButton* reload = m_staleBanner->addButton(tr("Reload"));
    reload->setObjectName("reloadStale");
    connect(reload, &QPushButton::clicked, this, [this] { reloadDocument(m_workspace->current()); });
    auto* pages = new QWidget;
    auto* rows = new QVBoxLayout(pages);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addWidget(m_firstSteps);
    rows->addWidget(m_staleBanner);
    m_changeBanner->setAccessibleName(tr("About the last change"));
    m_changeBanner->addCloseButton();
    rows->addWidget(m_changeBanner);
    rows->addWidget(m_view, 1);
    return pages;
}

void MainWindow::fillStatusBar() {
    m_status->setObjectName("status");
    statusBar()->setSizeGripEnabled(false);
    statusBar()->setContentsMargins(6, 0, 6, 0);
    statusBar()->setMinimumHeight(fontMetrics().height() + 16);
    statusBar()->addWidget(m_pendingChanges);
    statusBar()->addWidget(m_status, 1);
    statusBar()->addPermanentWidget(m_exports->progress());
    m_exports->progress()->hide();
    connect(m_exports, &ExportFlow::runningChanged, this, [this](bool isRunning) {
        statusBar()->setVisible(isRunning || m_workspace->current());
        if (isRunning)
            m_status->setText(m_workspace->current() ? statusOf(*m_workspace->current()) : QString());
        else
            m_view->tensorsPage().inspector().noticeDownloads();
    });
    connect(m_exports, &ExportFlow::cancelled, this,
            [this] { m_status->setText(tr("The export was cancelled. Nothing was written.")); });
}

void MainWindow::followWorkspace() {
    Document* document = m_workspace->current();
    m_view->setDocument(document);
    m_pendingChanges->setDocument(document);
    m_stack->setCurrentIndex(document ? 1 : 0);
    showSideColumnIfUseful();
    statusBar()->setVisible(document || m_exports->isRunning());
    setWindowTitle(document ? tr("%1%2 — Weightsmith").arg(document->title(), document->hasUnsavedChanges() ? " •" : "")
                            : tr("Weightsmith"));
    if (!document) {
        m_status->setText({});
        return;
    }

    connect(document, &Document::changeNoticed, this, &MainWindow::showNotices, Qt::UniqueConnection);
    if (m_noticed.lock() != document->snapshot())
        m_changeBanner->hide();
    m_status->setText(statusOf(*document));
    if (document->whyStale().isEmpty())
        m_staleBanner->hide();
    else
        m_staleBanner->present(Message::Kind::Warning, document->whyStale());
}

void MainWindow::showNotices(const QStringList& notices) {
    if (const Document* document = m_workspace->current(); document == sender()) {
        m_noticed = document->snapshot();
        m_changeBanner->present(Message::Kind::Note, tr("Added to the changes: %1").arg(document->changes().back()),
                                notices);
    }
}

QCoro::Task<> MainWindow::askAndOpen(bool asFolder) {
    auto asking = askOpenPaths(this, asFolder ? tr("Open a model folder") : tr("Open models or voices"),
                               asFolder ? QFileDialog::Directory : QFileDialog::ExistingFiles);
    const QStringList paths = co_await asking;
    m_workspace->open(paths);
}

QCoro::Task<> MainWindow::askAndOpenAddress() {
    auto* dialog = new AddressDialog(this);
    const int answer = co_await runDialog(dialog);
    if (answer == QDialog::Accepted)
        m_workspace->open({dialog->address()});
}

QCoro::Task<> MainWindow::chooseAndOpen(QStringList paths) {
    QStringList names;
    for (const QString& path : std::as_const(paths))
        names << displayPath(fileNameOf(path));
    auto asking =
        askChoice(this, tr("Open a model"), tr("There are several models. Which one do you want?"), names, tr("&Open"));
    const int chosen = co_await asking;
    if (chosen >= 0)
        m_workspace->open({paths[chosen]});
}

void MainWindow::cast(const CastRequest& request) {
    runCastFlow(this, m_workspace, m_exports, request);
}

QCoro::Task<> MainWindow::askAndCast(CastRequest request, bool asFolder) {
    auto asking = askOpenPaths(this, tr("Choose a LoRA, a head, a delta or a tuned model"),
                               asFolder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    request.voicePath = (co_await asking).value(0);
    if (!request.voicePath.isEmpty())
        cast(request);
}

QCoro::Task<bool> MainWindow::confirmLoss(std::vector<Document*> documents) {
    QStringList titles;
    for (const Document* document : documents) {
        if (document->hasUnsavedChanges())
            titles << document->title();
    }
    if (titles.isEmpty())
        co_return true;
    auto asking =
        confirm(this, tr("Discard the changes?"),
                tr("The changes to %1 have not been exported. Discard them?").arg(formatList(titles)), tr("Discard"));
    co_return co_await asking;
}

QCoro::Task<> MainWindow::closeDocument(QPointer<Document> document) {
    auto asking = confirmLoss({document.data()});
    const bool isConfirmed = co_await asking;
    if (isConfirmed && document)
        m_workspace->close(document);
}

QCoro::Task<> MainWindow::reloadDocument(QPointer<Document> document) {
    auto asking = confirmLoss({document.data()});
    const bool isConfirmed = co_await asking;
    if (isConfirmed && document)
        m_workspace->reload(document);
}

void MainWindow::closeEvent(QCloseEvent* event) {
    const bool couldLoseWork =
        m_exports->isRunning() || std::ranges::any_of(m_workspace->documents(), &Document::hasUnsavedChanges);
    if (couldLoseWork && !m_mayClose) {
        event->ignore();
        if (!std::exchange(m_isAskingToClose, true))
            closeWhenSafe();
        return;
    }
    settings::setLayout("window", saveGeometry());
}

QCoro::Task<> MainWindow::closeWhenSafe() {
    const bool hasChanges = std::ranges::any_of(m_workspace->documents(), &Document::hasUnsavedChanges);
    const QString stopText =
        hasChanges ? tr("An export is running. Stop it, discard the changes and quit? Unless it finishes first, "
                        "nothing is written.")
                   : tr("An export is running. Stop it and quit? Unless it finishes first, nothing is written.");
    auto asking = m_exports->isRunning() ? confirm(this, tr("Stop the export?"), stopText, tr("Stop and quit"))
                                         : confirmLoss(m_workspace->documents());
    const bool isConfirmed = co_await asking;
    if (isConfirmed && m_exports->isRunning()) {
        m_exports->cancel();
        co_await qCoro(m_exports, &ExportFlow::runningChanged);
    }
    m_isAskingToClose = false;
    m_mayClose = isConfirmed;
    if (isConfirmed)
        close();
}

} // namespace ws
