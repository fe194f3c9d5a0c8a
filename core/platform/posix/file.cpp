#include "core/platform/file.h"

#include "core/platform/posix/status.h"

#include <algorithm>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

namespace ws::platform {
namespace {

int descriptorOf(const File& file) {
    return static_cast<int>(file.handle());
}

std::optional<struct stat> statusOf(const File& file) {
    struct stat status{};
    return ::fstat(descriptorOf(file), &status) == 0 ? std::optional(status) : std::nullopt;
}

} // namespace

File::Opened File::owning(Handle handle) {
    if (handle == none)
        return std::unexpected(lastError());
    return File(handle);
}

File::Opened File::openToRead(const std::string& path) {
    return owning(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

File::Opened File::create(const std::string& path) {
    return owning(::open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
}

File::Opened File::openToLock(const std::string& path) {
    return owning(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
}

File::~File() {
    if (isOpen())
        ::close(descriptorOf(*this));
}

File::Opened File::duplicate() const {
    return owning(::fcntl(descriptorOf(*this), F_DUPFD_CLOEXEC, 0));
}

EntryStamp File::stamp() const {
    const auto status = statusOf(*this);
    return status ? stampFrom(*status) : EntryStamp();
}

bool File::isRegular() const {
    const auto status = statusOf(*this);
    return status && S_ISREG(status->st_mode);
}

bool File::hasName() const {
    const auto status = statusOf(*this);
    return !status || status->st_nlink > 0;
}

std::expected<size_t, std::error_code> File::read(uint64_t offset, std::span<uint8_t> into) const {
    size_t done = 0;
    while (done < into.size()) {
        const ssize_t got =
            ::pread(descriptorOf(*this), into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
        if (got == 0)
            break;
        if (got > 0)
            done += static_cast<size_t>(got);
        else if (errno != EINTR)
            return std::unexpected(lastError());
    }
    return done;
}

std::error_code File::write(uint64_t offset, std::span<const uint8_t> bytes) const {
    for (size_t done = 0; done < bytes.size();) {
        const ssize_t put =
            ::pwrite(descriptorOf(*this), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
        if (put == 0)
            return {EIO, std::system_category()};
        if (put > 0)
            done += static_cast<size_t>(put);
        else if (errno != EINTR)
            return lastError();
    }
    return {};
}

std::error_code File::resize(uint64_t size) const {
    return errorOf(::ftruncate(descriptorOf(*this), static_cast<off_t>(size)));
}

std::error_code File::sync() const {
    return errorOf(::fsync(descriptorOf(*this)));
}

void File::takePermissionsOf(const std::string& path) const {
    if (struct stat old{}; ::lstat(path.c_str(), &old) == 0 && S_ISREG(old.st_mode))
        ::fchmod(descriptorOf(*this), old.st_mode & 0777);
}

bool File::tryLock() const {
    return ::flock(descriptorOf(*this), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void raiseOpenFileLimit() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 17));
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

#ifdef __linux__

File::Opened File::createUnnamed(const std::string& folder) {
    // giveName() goes through /proc.
    if (::access("/proc/self/fd", X_OK) != 0)
        return std::unexpected(lastError());
    return owning(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
}

std::error_code File::giveName(const std::string& path) const {
    const std::string self = "/proc/self/fd/" + std::to_string(m_handle);
    return errorOf(::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW));
}

uint64_t File::copy(uint64_t offset, const File& from, uint64_t fromOffset, uint64_t size) const {
    auto source = static_cast<off64_t>(fromOffset);
    auto target = static_cast<off64_t>(offset);
    uint64_t copied = 0;
    while (copied < size) {
        const ssize_t step =
            ::copy_file_range(descriptorOf(from), &source, descriptorOf(*this), &target, size - copied, 0);
        if (step <= 0)
            break;
        copied += static_cast<uint64_t>(step);
    }
    return copied;
}

void File::startWriteback(uint64_t offset, uint64_t size) const {
    ::sync_file_range(descriptorOf(*this), static_cast<off64_t>(offset), static_cast<off64_t>(size),
                      SYNC_FILE_RANGE_WRITE);
}

std::error_code File::finishWriteback(uint64_t offset, uint64_t size) const {
    constexpr unsigned flags = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    // This call consumes a write error, so the final fsync would not see it again.
    if (::sync_file_range(descriptorOf(*this), static_cast<off64_t>(offset), static_cast<off64_t>(size), flags) == 0)
        return {};
    const bool isUnsupported = errno == ENOSYS || errno == EINVAL || errno == ESPIPE || errno == EOPNOTSUPP;
    return isUnsupported ? std::error_code() : lastError();
}

void File::dropFromCache(uint64_t offset, uint64_t size) const {
    ::posix_fadvise(descriptorOf(*this), static_cast<off_t>(offset), static_cast<off_t>(size), POSIX_FADV_DONTNEED);
}

#endif

} // namespace ws::platform
