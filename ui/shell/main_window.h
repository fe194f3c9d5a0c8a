#pragma once

#include "ui/cast/cast_flow.h"
#include "ui/shell/first_steps.h"
#include "ui/shell/model_view.h"
#include "ui/shell/pending_changes.h"
#include "ui/shell/sidebar.h"
#include "ui/voices/voice_flows.h"

#include <QMainWindow>
#include <QStackedWidget>

namespace ws {

/// Puts the sidebar, the pages and the flows together. Its commands are in Menus.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow();
    ~MainWindow() override;

    Workspace& workspace() const { return *m_workspace; }
    ModelView& view() const { return *m_view; }
    Sidebar& sidebar() const { return *m_sidebar; }
    ExportFlow& exports() const { return *m_exports; }
    LibraryWatch& library() const { return *m_library; }
    LibraryList& libraryList() const { return *m_libraryList; }
    VoiceFlows& voices() const { return *m_voices; }
    FirstSteps& firstSteps() const { return *m_firstSteps; }
    PendingChanges& pendingChanges() const { return *m_pendingChanges; }

    QCoro::Task<> askAndOpen(bool asFolder);
    QCoro::Task<> askAndOpenAddress();
    void cast(const CastRequest& request);

    /// Asks for a voice's file or folder, and casts it as `request` says.
    QCoro::Task<> askAndCast(CastRequest request, bool asFolder = false);

    /// These ask first if changes would be lost.
    QCoro::Task<> closeDocument(QPointer<Document> document);
    QCoro::Task<> reloadDocument(QPointer<Document> document);

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    QWidget* makePages();
    QWidget* makeSideColumn();
    void showSideColumnIfUseful();
    void fillStatusBar();
    void followWorkspace();
    void showNotices(const QStringList& notices);
    QCoro::Task<bool> confirmLoss(std::vector<Document*> documents);
    QCoro::Task<> closeWhenSafe();
    QCoro::Task<> chooseAndOpen(QStringList paths);

    Workspace* m_workspace = new Workspace(this);
    ExportFlow* m_exports = new ExportFlow(*this, *m_workspace);
    Sidebar* m_sidebar = new Sidebar(*m_workspace);
    LibraryWatch* m_library = new LibraryWatch(*m_workspace);
    LibraryList* m_libraryList = new LibraryList(*m_library);
    VoiceFlows* m_voices = new VoiceFlows(*this, *m_workspace, *m_exports, *m_libraryList);
    QSplitter* m_workArea = nullptr;
    ModelView* m_view = new ModelView(*m_workspace);
    WelcomePage* m_welcome = new WelcomePage;
    FirstSteps* m_firstSteps = new FirstSteps(*this, *m_welcome);
    QStackedWidget* m_stack = new QStackedWidget;
    Banner* m_staleBanner = new Banner;
    Banner* m_changeBanner = new Banner;
    std::weak_ptr<const Snapshot> m_noticed; ///< what the change banner is about
    PendingChanges* m_pendingChanges = new PendingChanges;
    ElidedLabel* m_status = new ElidedLabel;
    bool m_isAskingToClose = false;
    bool m_mayClose = false;
};

} // namespace ws
