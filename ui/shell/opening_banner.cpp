#include "ui/shell/opening_banner.h"

namespace ws {

OpeningBanner::OpeningBanner(Workspace& workspace) : m_workspace(workspace) {
    setAccessibleName(tr("Opening an address"));
    QPushButton* cancel = addButton(tr("Cancel"));
    cancel->setObjectName("cancelOpening");
    connect(cancel, &QPushButton::clicked, &workspace, &Workspace::cancelFetches);
    m_timer.setInterval(100);
    connect(&m_timer, &QTimer::timeout, this, &OpeningBanner::follow);
    connect(&workspace, &Workspace::fetchStarted, this, [this] {
        m_timer.start();
        follow();
    });
}

void OpeningBanner::follow() {
    const std::shared_ptr<const Workspace::Fetch> fetch = m_workspace.newestFetch();
    if (!fetch) {
        m_timer.stop();
        hide();
        return;
    }
    const Progress& progress = *fetch->job.progress;
    const QString state = progress.secondsToWait > 0 ? describeWait(progress)
                          : progress.headerBytes == 0
                              ? tr("Connecting")
                              : tr("%1 of headers so far").arg(formatBytes(progress.headerBytes));
    present(Message::Kind::Note, tr("Opening %1. %2…").arg(fetch->label, state));
}

} // namespace ws
