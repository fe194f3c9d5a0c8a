#pragma once

#include "core/io/input_file.h"

#include <QStringList>

namespace ws {

class Folder;
using FolderPtr = std::shared_ptr<const Folder>;

/// Where a model's files lie: a folder on a disk, or one on a server. Names are relative, and may hold slashes.
class Folder {
public:
    /// `path` is absolute.
    static FolderPtr onDisk(const QString& path);

    virtual ~Folder() = default;
    Q_DISABLE_COPY_MOVE(Folder)

    const QString& path() const { return m_path; }
    QString pathOf(const QString& name) const { return m_path + '/' + name; }

    /// Sorted, with hidden files and dangling links.
    virtual QStringList files() const = 0;

    /// Sorted, without hidden ones.
    virtual QStringList folders() const = 0;

    virtual bool has(const QString& name) const = 0;
    virtual FilePtr open(const QString& name) const = 0;
    virtual FolderPtr subfolder(const QString& name) const = 0;

    /// Throws if a request has failed for a reason that says nothing about the files. Readers go on from a file that
    /// they cannot read, and a lost connection must not pass for a damaged or absent one.
    virtual void throwIfUnreachable() const {}

    /// The files that are not hidden and fit a glob, in any case.
    QStringList filesMatching(const QStringList& globs) const;

protected:
    explicit Folder(QString path) : m_path(std::move(path)) {}

private:
    QString m_path;
};

} // namespace ws
