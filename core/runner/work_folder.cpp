#include "core/runner/work_folder.h"

#include "core/base/error.h"
#include "core/io/output_file.h"

#include <QDateTime>
#include <QDir>
#include <QTemporaryDir>

namespace ws {
namespace {

void removeAbandoned(const QDir& cache) {
    // Between the making of a folder and its lock there is a moment in which it looks abandoned.
    const QDateTime longAgo = QDateTime::currentDateTime().addSecs(-60);
    for (const QFileInfo& folder : cache.entryInfoList({"work-*"}, QDir::Dirs | QDir::NoSymLinks)) {
        const QString lock = folder.filePath() + "/lock";
        const bool isInUse = QDir(folder.filePath()).count() > 3; // more than ".", ".." and the lock
        if ((isInUse || folder.lastModified() < longAgo) && platform::FileLock(lock.toStdString()).isHeld())
            QDir(folder.filePath()).removeRecursively();
    }
}

} // namespace

WorkFolder::WorkFolder() {
    makeFolders(cacheFolder());
    removeAbandoned(cacheFolder());
    QTemporaryDir folder(cacheFolder() + "/work-XXXXXX");
    if (!folder.isValid())
        fail("Cannot make a folder in %1: %2.", cacheFolder(), folder.errorString());
    folder.setAutoRemove(false);
    m_path = folder.path();
    m_lock = platform::FileLock(m_path.toStdString() + "/lock");
}

WorkFolder::~WorkFolder() {
    QDir(m_path).removeRecursively();
}

QString WorkFolder::newPath(const QString& extension) {
    return m_path + '/' + QString::number(++m_names) + extension;
}

void WorkFolder::requireRoom(uint64_t bytes) const {
    if (const std::optional<uint64_t> free = platform::freeBytesIn(m_path.toStdString()); free && *free < bytes)
        fail("This needs %1 of temporary files, but the disk that holds %2 has only %3 free. Free some space, or set "
             "XDG_CACHE_HOME to a folder on another disk.",
             formatBytes(bytes), cacheFolder(), formatBytes(*free));
}

TemporaryFiles::~TemporaryFiles() {
    for (const QString& path : std::as_const(m_paths))
        QFile::remove(path);
}

} // namespace ws
