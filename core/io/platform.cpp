#include "core/io/platform.h"

#include <QDateTime>
#include <QFile>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

namespace ws::platform {

std::optional<EntryStamp> stampOf(const QString& path) {
    struct stat status{};
    if (::lstat(QFile::encodeName(path).constData(), &status) != 0)
        return std::nullopt;
#ifdef __linux__
    // Only ever compared, so it may wrap.
    const auto modified = static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                                               static_cast<uint64_t>(status.st_mtim.tv_nsec));
#else
    const int64_t modified = status.st_mtime;
#endif
    return EntryStamp{static_cast<uint64_t>(status.st_dev), status.st_ino, static_cast<uint64_t>(status.st_size),
                      modified};
}

bool isOwn(const QString& path) {
    struct stat status{};
    return ::lstat(QFile::encodeName(path).constData(), &status) == 0 && status.st_uid == ::geteuid();
}

bool renameWithoutReplacing(const QString& from, const QString& to) {
    const QByteArray source = QFile::encodeName(from);
    const QByteArray target = QFile::encodeName(to);
#ifdef __linux__
    if (::renameat2(AT_FDCWD, source.constData(), AT_FDCWD, target.constData(), RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return false;
#endif
    // NFS lacks that call, but a link refuses to replace too.
    if (::linkat(AT_FDCWD, source.constData(), AT_FDCWD, target.constData(), 0) == 0) {
        if (::unlink(source.constData()) == 0)
            return true;
        const int cause = errno;
        ::unlink(target.constData());
        errno = cause;
        return false;
    }
    // A folder has no links, and some file systems have none at all. There, looking first is all that can be done.
    if (stampOf(to)) {
        errno = EEXIST;
        return false;
    }
    return ::rename(source.constData(), target.constData()) == 0;
}

FileLock::FileLock(const QString& path)
    : m_descriptor(::open(QFile::encodeName(path).constData(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666)),
      m_isHeldByAnother(m_descriptor >= 0 && ::flock(m_descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {}

FileLock& FileLock::operator=(FileLock&& other) noexcept {
    std::swap(m_descriptor, other.m_descriptor);
    std::swap(m_isHeldByAnother, other.m_isHeldByAnother);
    return *this;
}

FileLock::~FileLock() {
    if (m_descriptor >= 0)
        ::close(m_descriptor);
}

void reserveStandardStreams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        // open() gives the lowest number that is free.
        if (::fcntl(stream, F_GETFD) < 0)
            ::open("/dev/null", O_RDONLY);
    }
}

void disarmSignal(int signal) {
    struct sigaction action{};
    action.sa_handler = [](int) {};
    ::sigaction(signal, &action, nullptr);
}

QString homeOf(const QString& user) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 1 << 14> texts{};
    ::getpwnam_r(QFile::encodeName(user).constData(), &entry, texts.data(), texts.size(), &found);
    return found ? QFile::decodeName(entry.pw_dir) : QString();
}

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
    return true;
}

void dropFromCache(int descriptor, uint64_t offset, uint64_t size) {
    ::posix_fadvise(descriptor, static_cast<off_t>(offset), static_cast<off_t>(size), POSIX_FADV_DONTNEED);
}

std::pair<int64_t, int64_t> modificationTime(int descriptor) {
    struct stat status{};
    if (::fstat(descriptor, &status) != 0)
        return {};
    return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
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

void dropFromCache(int, uint64_t, uint64_t) {}

std::pair<int64_t, int64_t> modificationTime(int descriptor) {
    QFile file;
    if (!file.open(descriptor, QIODevice::ReadOnly))
        return {};
    return {file.fileTime(QFileDevice::FileModificationTime).toMSecsSinceEpoch(), 0};
}

void tieChildTo(qint64) {}

void killGroupOf(qint64) {}

#endif

} // namespace ws::platform
