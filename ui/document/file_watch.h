#pragma once

#include "core/model/model.h"

#include <QFileSystemWatcher>
#include <QTimer>

namespace ws {

/// Watches files and folders. One that is being written reports many changes, so this signals once they have stopped.
class FileWatch : public QObject {
    Q_OBJECT

public:
    explicit FileWatch(std::chrono::milliseconds quiet);

    /// Takes the place of what was watched. True if one of the paths is new to it.
    bool watch(const QStringList& paths);

    /// The same for the local files of some models, which may be null.
    void watchFilesOf(const std::vector<ModelPtr>& models);

    /// Acts as if something had changed.
    void signalSoon() { m_settleTimer.start(); }

Q_SIGNALS:
    void changed();

private:
    QFileSystemWatcher m_watcher;
    QTimer m_settleTimer;
};

} // namespace ws
