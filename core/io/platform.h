#pragma once

#include <QString>

#include <cstdint>
#include <optional>
#include <utility>

/// The calls that Qt lacks. One that only Linux has reports when it cannot help, or takes a portable way itself.
namespace ws::platform {

/// A file in `folder` that has no name and vanishes with the process, or -1.
int openUnnamed(const QString& folder);

/// Gives an unnamed file its name. Sets errno on failure.
bool linkUnnamed(int descriptor, const QString& path);

/// Copies inside the kernel and returns how many bytes it managed.
uint64_t copyRange(int from, uint64_t fromOffset, int to, uint64_t toOffset, uint64_t size);

/// Starts writing a range to the disk.
void startWriteback(int descriptor, uint64_t offset, uint64_t size);

/// Waits until a range is on the disk. False, with errno, when the disk refused it.
bool finishWriteback(int descriptor, uint64_t offset, uint64_t size);

/// For a range that is on the disk.
void dropFromCache(int descriptor, uint64_t offset, uint64_t size);

/// When the file was last written, as finely as the system tells. It serves only to be compared with itself.
std::pair<int64_t, int64_t> modificationTime(int descriptor);

/// What tells a directory entry from another one, or from itself after a write.
struct EntryStamp {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t modified = 0;

    bool operator==(const EntryStamp&) const = default;
};

/// Of a link itself. Nothing if there is no such entry.
std::optional<EntryStamp> stampOf(const QString& path);

/// Whether the entry belongs to the user that this process runs as.
bool isOwn(const QString& path);

/// Fails, with errno, if `to` exists.
bool renameWithoutReplacing(const QString& from, const QString& to);

/// A lock that ends with its process, however that ends. On a file system without locks it is always granted.
class FileLock {
public:
    FileLock() = default;

    /// Creates the file if need be, and never waits. Sets errno on failure.
    explicit FileLock(const QString& path);
    FileLock(FileLock&& other) noexcept { *this = std::move(other); }
    FileLock& operator=(FileLock&& other) noexcept;
    ~FileLock();
    Q_DISABLE_COPY(FileLock)

    bool isHeld() const { return m_descriptor >= 0 && !m_isHeldByAnother; }
    bool isHeldByAnother() const { return m_isHeldByAnother; }

private:
    int m_descriptor = -1;
    bool m_isHeldByAnother = false;
};

/// If standard input, output or error is closed, the next file to be opened would take its place and get what is
/// printed. This fills each such place with something that still refuses to be written.
void reserveStandardStreams();

/// From now on the signal ends a call that waits, and does nothing else.
void disarmSignal(int signal);

/// The home folder of a user, or nothing.
QString homeOf(const QString& user);

/// For a child between fork and exec: gives it a process group of its own, and has it killed when `parent` ends.
void tieChildTo(qint64 parent);

/// Kills such a child and whatever it has started.
void killGroupOf(qint64 child);

} // namespace ws::platform
