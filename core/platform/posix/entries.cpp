#include "core/platform/entries.h"

#include "core/platform/posix/status.h"

#include <array>
#include <cstdio>
#include <fcntl.h>
#include <pwd.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace ws::platform {

std::filesystem::path nativePath(const std::string& path) {
    return path;
}

std::optional<EntryStamp> stampOf(const std::string& path) {
    struct stat status{};
    return ::lstat(path.c_str(), &status) == 0 ? std::optional(stampFrom(status)) : std::nullopt;
}

std::optional<EntryStamp> stampBehind(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? std::optional(stampFrom(status)) : std::nullopt;
}

std::vector<std::string> foldersStartingWith(const std::string& folder, const std::string& prefix) {
    namespace fs = std::filesystem;
    std::vector<std::string> names;
    std::error_code failure;
    for (fs::directory_iterator entry(folder + '/', failure), end; entry != end; entry.increment(failure)) {
        const fs::path name = entry->path().filename();
        if (name.native().starts_with(prefix) && entry->symlink_status(failure).type() == fs::file_type::directory)
            names.push_back(name);
    }
    return names;
}

void removeTree(const std::string& folder) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
}

bool isOwn(const std::string& path) {
    struct stat status{};
    return ::lstat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

std::error_code renameWithoutReplacing(const std::string& from, const std::string& to) {
#ifdef __linux__
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0)
        return {};
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return lastError();
#endif
    // NFS lacks that call, but a link refuses to replace too.
    if (::linkat(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), 0) == 0) {
        const std::error_code failure = errorOf(::unlink(from.c_str()));
        if (failure)
            ::unlink(to.c_str());
        return failure;
    }
    // A folder has no links, and some file systems have none at all. There, looking first is all that can be done.
    if (stampOf(to))
        return {EEXIST, std::system_category()};
    return renameOver(from, to);
}

std::error_code renameOver(const std::string& from, const std::string& to) {
    return errorOf(::rename(from.c_str(), to.c_str()));
}

std::error_code checkWritable(const std::string& folder) {
    return errorOf(::access(folder.c_str(), W_OK | X_OK));
}

std::optional<uint64_t> freeBytesIn(const std::string& folder) {
    struct statvfs disk{};
    if (::statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0)
        return std::nullopt;
    return uint64_t{disk.f_bavail} * disk.f_frsize;
}

void syncFolder(const std::string& folder) {
    const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    ::fsync(descriptor);
    ::close(descriptor);
}

std::string homeOf(const std::string& user) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 1 << 14> texts{};
    ::getpwnam_r(user.c_str(), &entry, texts.data(), texts.size(), &found);
    return found ? entry.pw_dir : "";
}

} // namespace ws::platform
