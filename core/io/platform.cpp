#include "core/io/platform.h"

#include <QDateTime>
#include <QFile>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#include <sys/stat.h>
#endif

namespace ws::platform {

#ifdef __linux__

int openUnnamed(const QString& folder) {
    if (::access("/proc/self/fd", X_OK) != 0)
        return -1;
    return ::open(QFile::encodeName(folder).constData(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
}

bool linkUnnamed(int descriptor, const QString& path) {
    const QByteArray handle = "/proc/self/fd/" + QByteArray::number(descriptor);
    return ::linkat(AT_FDCWD, handle.constData(), AT_FDCWD, QFile::encodeName(path).constData(), AT_SYMLINK_FOLLOW) ==
           0;
}

uint64_t copyRange(int from, uint64_t fromOffset, int to, uint64_t toOffset, uint64_t size) {
    auto source = static_cast<off64_t>(fromOffset);
    auto destination = static_cast<off64_t>(toOffset);
    uint64_t copied = 0;
    while (copied < size) {
        const ssize_t step = ::copy_file_range(from, &source, to, &destination, size - copied, 0);
        if (step <= 0)
            break;
        copied += static_cast<uint64_t>(step);
    }
    return copied;
}

void startWriteback(int descriptor, uint64_t offset, uint64_t size) {
    ::sync_file_range(descriptor, static_cast<off64_t>(offset), static_cast<off64_t>(size), SYNC_FILE_RANGE_WRITE);
}

bool finishWriteback(int descriptor, uint64_t offset, uint64_t size) {
    constexpr unsigned flags = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    // This call consumes a write error, so the final fsync would not see it again.
    if (::sync_file_range(descriptor, static_cast<off64_t>(offset), static_cast<off64_t>(size), flags) != 0)
        return errno == ENOSYS || errno == EINVAL || errno == ESPIPE || errno == EOPNOTSUPP;
    ::posix_fadvise(descriptor, static_cast<off_t>(offset), static_cast<off_t>(size), POSIX_FADV_DONTNEED);
    return true;
}

std::pair<int64_t, int64_t> modificationTime(int descriptor) {
    struct stat status{};
    if (::fstat(descriptor, &status) != 0)
        return {};
    return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

bool exchange(const QString& first, const QString& second) {
    return ::renameat2(AT_FDCWD, QFile::encodeName(first).constData(), AT_FDCWD, QFile::encodeName(second).constData(),
                       RENAME_EXCHANGE) == 0;
}

void tieChildTo(qint64 parent) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    // The parent may have ended before that took effect.
    if (::getppid() != parent)
        ::_exit(1);
}

void killGroupOf(qint64 child) {
    // 0 would mean our own group, and 1 every process.
    if (child > 1)
        ::kill(-static_cast<pid_t>(child), SIGKILL);
}

#else

int openUnnamed(const QString&) {
    return -1;
}

bool linkUnnamed(int, const QString&) {
    errno = ENOSYS;
    return false;
}

uint64_t copyRange(int, uint64_t, int, uint64_t, uint64_t) {
    return 0;
}

void startWriteback(int, uint64_t, uint64_t) {}

bool finishWriteback(int, uint64_t, uint64_t) {
    return true;
}

std::pair<int64_t, int64_t> modificationTime(int descriptor) {
    QFile file;
    if (!file.open(descriptor, QIODevice::ReadOnly))
        return {};
    return {file.fileTime(QFileDevice::FileModificationTime).toMSecsSinceEpoch(), 0};
}

bool exchange(const QString&, const QString&) {
    return false;
}

void tieChildTo(qint64) {}

void killGroupOf(qint64) {}

#endif

} // namespace ws::platform
