#include "ui/document/file_watch.h"

namespace ws {

FileWatch::FileWatch(std::chrono::milliseconds quiet) {
    m_settleTimer.setSingleShot(true);
    m_settleTimer.setInterval(quiet);
    connect(&m_watcher, &QFileSystemWatcher::fileChanged, this, &FileWatch::signalSoon);
    connect(&m_watcher, &QFileSystemWatcher::directoryChanged, this, &FileWatch::signalSoon);
    connect(&m_settleTimer, &QTimer::timeout, this, &FileWatch::changed);
}

bool FileWatch::watch(const QStringList& paths) {
    const QStringList old = m_watcher.files() + m_watcher.directories();
    if (!old.isEmpty())
        m_watcher.removePaths(old);
    QSet<QString> notNew(old.begin(), old.end());
    for (const QString& refused : paths.isEmpty() ? paths : m_watcher.addPaths(paths))
        notNew << refused;
    return std::ranges::any_of(paths, [&](const QString& path) { return !notNew.contains(path); });
}

void FileWatch::watchFilesOf(const std::vector<ModelPtr>& models) {
    QStringList paths;
    for (const ModelPtr& model : models) {
        for (const FilePtr& file : model ? std::span(model->inputs) : std::span<const FilePtr>()) {
            if (!file->isRemote())
                paths << file->path();
        }
    }
    watch(paths);
}

} // namespace ws
