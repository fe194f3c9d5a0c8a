#include "core/io/staged_folder.h"

#include "core/base/error.h"
#include "core/io/output_file.h"
#include "core/io/platform.h"

#include <QDir>
#include <QFileInfo>

#include <filesystem>

namespace fs = std::filesystem;

namespace ws {
namespace {

fs::path nativePath(const QString& path) {
    return QFile::encodeName(path).toStdString();
}

QString qtPath(const fs::path& path) {
    return QFile::decodeName(path.c_str());
}

void linkOrCopy(const fs::directory_entry& from, const fs::path& to, bool oldFolderIsLink) {
    if (from.is_symlink()) {
        // A relative link holds only from where it really was.
        const fs::path target = fs::read_symlink(from);
        fs::create_symlink(oldFolderIsLink ? fs::canonical(from.path().parent_path()) / target : target, to);
        return;
    }
    std::error_code unsupported;
    fs::create_hard_link(from, to, unsupported);
    if (unsupported)
        fs::copy_file(from, to);
}

} // namespace

StagedFolder::StagedFolder(QString destination)
    : m_destination(std::move(destination)), m_path(partialPathIn(QFileInfo(m_destination).absolutePath())) {
    if (!QDir().mkdir(m_path))
        fail("Cannot create a folder beside %1: %2.", m_destination, systemError());
}

// After a swap the hidden name holds the old folder. remove_all does not follow links.
StagedFolder::~StagedFolder() {
    std::error_code ignored;
    if (!m_path.isEmpty())
        fs::remove_all(nativePath(m_path), ignored);
}

QString StagedFolder::prepare(const QString& relativePath) const {
    QString path = m_path + '/' + relativePath;
    if (!QDir().mkpath(QFileInfo(path).absolutePath()))
        fail("Cannot create the folder for %1: %2.", relativePath, systemError());
    return path;
}

void StagedFolder::publish(const QSet<QString>& superseded) {
    putInPlace([&] {
        if (QFileInfo(m_destination).isDir())
            adoptOldFiles(superseded);
        sync();
        if (pathIsTaken(m_destination))
            swapWithOld();
        else
            fs::rename(nativePath(m_path), nativePath(m_destination));
    });
}

// A folder cannot be renamed onto a file, nor onto a folder that holds anything.
void StagedFolder::publishAsNew() {
    putInPlace([&] {
        sync();
        fs::rename(nativePath(m_path), nativePath(m_destination));
    });
}

void StagedFolder::putInPlace(const std::function<void()>& move) {
    try {
        move();
    } catch (const fs::filesystem_error& error) {
        fail("Cannot put the folder %1 in place: %2 (%3).", m_destination, error.code().message(),
             qtPath(error.path1()));
    }
    syncFolder(QFileInfo(m_destination).absolutePath());
}

void StagedFolder::sync() const {
    for (const auto& entry : fs::recursive_directory_iterator(nativePath(m_path))) {
        if (entry.is_directory() && !entry.is_symlink())
            syncFolder(qtPath(entry.path()));
    }
    syncFolder(m_path);
}

void StagedFolder::adoptOldFiles(const QSet<QString>& superseded) const {
    const fs::path old = nativePath(m_destination);
    const bool oldIsLink = fs::is_symlink(old);
    fs::permissions(nativePath(m_path), fs::status(old).permissions() | fs::perms::owner_all);
    for (const auto& entry : fs::recursive_directory_iterator(old)) {
        const fs::path relative = entry.path().lexically_relative(old);
        const fs::path kept = nativePath(m_path) / relative;
        if (entry.is_directory() && !entry.is_symlink()) {
            fs::create_directory(kept, entry.path());
        } else if (superseded.contains(qtPath(relative)) || fs::exists(fs::symlink_status(kept))) {
            InputFile::expectReplacement(qtPath(entry.path()));
        } else {
            linkOrCopy(entry, kept, oldIsLink);
        }
    }
}

void StagedFolder::swapWithOld() {
    if (platform::exchange(m_path, m_destination))
        return;
    // Two renames. Between them the old folder is whole, under a visible name beside its place.
    const QString aside = m_destination + ".old-" + m_path.right(8);
    fs::rename(nativePath(m_destination), nativePath(aside));
    std::error_code failure;
    fs::rename(nativePath(m_path), nativePath(m_destination), failure);
    if (failure) {
        fs::rename(nativePath(aside), nativePath(m_destination));
        throw fs::filesystem_error("rename", nativePath(m_destination), failure);
    }
    m_path = aside;
}

} // namespace ws
