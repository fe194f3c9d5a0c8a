#pragma once

#include "core/io/user_folders.h"
#include "core/platform/file.h"

namespace ws {

/// A folder for the large files of one piece of work, which goes with this object. One that a killed process has left
/// goes when the next is made.
class WorkFolder {
public:
    WorkFolder();
    ~WorkFolder();
    Q_DISABLE_COPY_MOVE(WorkFolder)

    /// A name in it that has not been used.
    QString newPath(const QString& extension);

    /// Throws unless its disk has this much free.
    void requireRoom(uint64_t bytes) const;

private:
    QString m_path;
    platform::FileLock m_lock;
    int m_names = 0;
};

/// Removes files when it goes, so that a long piece of work needs only the room of one step.
class TemporaryFiles {
public:
    explicit TemporaryFiles(QStringList paths) : m_paths(std::move(paths)) {}
    ~TemporaryFiles();
    Q_DISABLE_COPY_MOVE(TemporaryFiles)

private:
    QStringList m_paths;
};

} // namespace ws
