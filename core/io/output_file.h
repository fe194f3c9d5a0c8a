#pragma once

#include "core/io/input_file.h"

#include <deque>
#include <mutex>

namespace ws {

/// A file being written, by position and from any thread. Until publish() it has no name, or a hidden one where the
/// file system cannot do that, and destroying it leaves nothing behind.
class OutputFile {
public:
    /// `folder` is on the file system where the file will live; messages call it `label`.
    OutputFile(const QString& folder, QString label, uint64_t size);
    ~OutputFile();
    Q_DISABLE_COPY_MOVE(OutputFile)

    void write(uint64_t offset, ConstBytes bytes);
    void copy(uint64_t offset, const InputFile& from, uint64_t fromOffset, uint64_t size);

    /// Says that a range is complete. It goes to the disk now, and the caller waits while the disk is far behind, so
    /// that progress is truthful and neither sync() nor a cancel has gigabytes to wait for.
    void release(uint64_t offset, uint64_t size);

    /// What is on the disk otherwise leaves the page cache. This is for a file that is about to be read.
    void keepCached() { m_staysCached = true; }

    void sync();

    /// What has been synced, for reading.
    FilePtr reopen() const;

    /// Names the file `path` in one step. A link at `path` is replaced, never followed.
    void publish(const QString& path);

    /// The same by a call that refuses to replace anything.
    void publishAsNew(const QString& path);

    /// If a regular file is at `path`.
    void takePermissionsOf(const QString& path) const;

private:
    struct Range {
        uint64_t offset;
        uint64_t size;
    };

    [[noreturn]] void failWriting(std::error_code failure) const;
    void verify(std::error_code failure) const;
    void discard();
    void awaitDisk(Range range) const;

    QString m_label;
    QString m_hiddenPath;
    platform::File m_file;
    bool m_staysCached = false;
    std::mutex m_mutex;
    std::deque<Range> m_inFlight;
};

/// A small file, complete and synced, that only lacks the name `path`.
std::unique_ptr<OutputFile> prepareSmallFile(const QString& path, std::string_view bytes);

/// Writes a file whole or not at all, in the place of any that is there.
void writeSmallFile(const QString& path, std::string_view bytes);

/// A fresh hidden name in `folder` for work in progress.
QString partialPathIn(const QString& folder);

/// Whether `path` is, or lies in, something that partialPathIn() named.
bool isPartialPath(const QString& path);

/// Throws unless `folder` exists, is writable and has room for `bytes`.
void verifyWritable(const QString& folder, uint64_t bytes);

/// Creates a folder and those above it, or throws.
void makeFolders(const QString& folder);

/// Makes the names in a folder survive a power loss.
void syncFolder(const QString& folder);

/// Whether anything has this name, a dangling link included.
bool pathIsTaken(const QString& path);

/// Throws if something has taken a name that was free when the work began.
void refuseIfTaken(const QString& path);

} // namespace ws
