#include "ui/document/file_watch.h"

namespace ws {
namespace {

std::vector<FilePtr> localFilesOf(const Model& model) {
    std::vector<FilePtr> files = model.inputs;
    for (const Companion& companion : model.companions) {
        if (companion.file && companion.name.endsWith(".json"))
            files.push_back(companion.file);
    }
    std::erase_if(files, [](const FilePtr& file) { return file->isRemote(); });
    return files;
}

} // namespace

void verifyFilesOf(const Model& model) {
    model.verifyUnchanged();
    for (const FilePtr& file : localFilesOf(model))
        file->verifyUnchanged();
}

bool isInPlace(const Model& model) {
    return std::ranges::all_of(model.inputs,
                               [](const FilePtr& file) { return file->isRemote() || file->isAt(file->path()); });
}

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
        if (const auto stamp = platform::stampBehind(path.toStdString()))
            wanted[path] = {stamp->device, stamp->inode};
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
        for (const FilePtr& file : model ? localFilesOf(*model) : std::vector<FilePtr>())
            paths << file->path();
    }
    watch(paths);
}

} // namespace ws
