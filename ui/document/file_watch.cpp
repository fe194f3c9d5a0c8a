#include "ui/document/file_watch.h"

#include <QFile>

#include <sys/stat.h>

namespace ws {

FileWatch::FileWatch(std::chrono::milliseconds quiet) {
    m_settleTimer.setSingleShot(true);
    m_settleTimer.setInterval(quiet);
    connect(&m_watcher, &QFileSystemWatcher::fileChanged, this, &FileWatch::signalSoon);
    connect(&m_watcher, &QFileSystemWatcher::directoryChanged, this, &FileWatch::signalSoon);
    connect(&m_settleTimer, &QTimer::timeout, this, &FileWatch::changed);
}

// A watch that still serves is left alone, since removing it drops the changes that it has yet to report.
bool FileWatch::watch(const QStringList& paths) {
    QHash<QString, Inode> wanted;
    for (const QString& path : paths) {
        if (struct stat status{}; ::stat(QFile::encodeName(path).constData(), &status) == 0)
            wanted[path] = {status.st_dev, status.st_ino};
    }
    QHash<QString, Inode> lacking = wanted;
    for (const QString& path : m_watcher.files() + m_watcher.directories()) {
        if (wanted.contains(path) && wanted.value(path) == m_inodes.value(path))
            lacking.remove(path);
        else
            m_watcher.removePath(path);
    }
    m_inodes = wanted;
    return !lacking.isEmpty() && m_watcher.addPaths(lacking.keys()).size() < lacking.size();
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
