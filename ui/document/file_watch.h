#pragma once

#include "core/model/model.h"

#include <QFileSystemWatcher>
#include <QHash>
#include <QTimer>

namespace ws {

/// Watches files and folders. One that is being written reports many changes, so this signals once they have stopped.
class FileWatch : public QObject {
    Q_OBJECT

public:
    explicit FileWatch(std::chrono::milliseconds quiet);

    /// Takes the place of what was watched. True if a path is new to it, or leads to another file now.
    bool watch(const QStringList& paths);

    /// The same for the local files of some models, which may be null.
    void watchFilesOf(const std::vector<ModelPtr>& models);

    /// Acts as if something had changed.
    void signalSoon() { m_settleTimer.start(); }

Q_SIGNALS:
    void changed();

private:
    using Inode = std::pair<uint64_t, uint64_t>; ///< with its device

    QFileSystemWatcher m_watcher;
    QHash<QString, Inode> m_inodes; ///< what each path led to when it was given
    QTimer m_settleTimer;
};

/// Throws if another program has changed a file that the model was read from, its JSON files included.
void verifyFilesOf(const Model& model);

/// Whether the weights' files still have their names. Our own export takes a name without changing the old file.
bool isInPlace(const Model& model);

} // namespace ws
