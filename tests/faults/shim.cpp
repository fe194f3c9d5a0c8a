// Preloaded into the command line, this makes the Nth call that changes the disk go wrong.
//
// FAULT_AT is N, counted from 1. FAULT is "error", "errors" for a disk that fails from then on, "kill", "signal" for a
// SIGTERM, or "garble" for a write that claims success. OLD_DISK takes away unnamed files, renaming with flags and
// copying in the kernel. NAMES_ONLY counts only links, renames and unlinks, between which a kill finds the same names.
// It prints FAULT! when the call is reached.

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <string_view>
#include <sys/types.h>

namespace {

enum class Fate : unsigned char { Succeed, Fail, Garble };

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

Fate fateOfCall(std::string_view name) {
    if (!setting("NAMES_ONLY").empty() && !name.contains("link") && !name.contains("rename"))
        return Fate::Succeed;
    static std::atomic<long> calls = 0;
    static std::atomic<bool> isBroken = false;
    if (std::to_string(++calls) != setting("FAULT_AT"))
        return isBroken ? Fate::Fail : Fate::Succeed;
    isBroken = setting("FAULT") == "errors";
    std::fputs("FAULT!\n", stderr);
    if (setting("FAULT") == "kill")
        std::raise(SIGKILL);
    if (setting("FAULT") == "signal") {
        std::raise(SIGTERM);
        return Fate::Succeed;
    }
    return setting("FAULT") == "garble" ? Fate::Garble : Fate::Fail;
}

int refuse(int cause) {
    errno = cause;
    return -1;
}

template <typename Result, typename... Arguments>
Result passOn(const char* name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

template <typename Result = int, typename... Arguments>
Result risk(const char* name, Arguments... arguments) {
    return fateOfCall(name) == Fate::Fail ? refuse(EIO) : passOn<Result>(name, arguments...);
}

bool isOldDisk() {
    return !setting("OLD_DISK").empty();
}

} // namespace

// The labels give each function the name of the one that it stands in for.
extern "C" {
ssize_t faultyWrite(int file, const char* bytes, size_t size, off_t offset) __asm__("pwrite");
ssize_t faultyCopy(int from, off_t* source, int to, off_t* target, size_t size,
                   unsigned flags) __asm__("copy_file_range");
int faultyTruncate(int file, off_t size) __asm__("ftruncate");
int faultySync(int file) __asm__("fsync");
int faultyRangeSync(int file, off_t offset, off_t size, unsigned flags) __asm__("sync_file_range");
int faultyLink(const char* from, const char* to) __asm__("link");
int faultyLinkAt(int fromFolder, const char* from, int toFolder, const char* to, int flags) __asm__("linkat");
int faultyRename(const char* from, const char* to) __asm__("rename");
int faultyRenameAt(int fromFolder, const char* from, int toFolder, const char* to, unsigned flags) __asm__("renameat2");
int faultyUnlink(const char* path) __asm__("unlink");
int faultyMakeFolder(const char* path, mode_t mode) __asm__("mkdir");
int faultyAccess(const char* path, int mode) __asm__("access");
}

ssize_t faultyWrite(int file, const char* bytes, size_t size, off_t offset) {
    const Fate fate = fateOfCall("pwrite");
    std::string written(bytes, size);
    if (fate == Fate::Garble)
        written[size / 2] ^= 1;
    return fate == Fate::Fail ? refuse(ENOSPC) : passOn<ssize_t>("pwrite", file, written.data(), size, offset);
}

ssize_t faultyCopy(int from, off_t* source, int to, off_t* target, size_t size, unsigned flags) {
    return isOldDisk() ? refuse(EXDEV) : risk<ssize_t>("copy_file_range", from, source, to, target, size, flags);
}

int faultyTruncate(int file, off_t size) {
    return risk("ftruncate", file, size);
}

int faultySync(int file) {
    return risk("fsync", file);
}

int faultyRangeSync(int file, off_t offset, off_t size, unsigned flags) {
    return risk("sync_file_range", file, offset, size, flags);
}

int faultyLink(const char* from, const char* to) {
    return risk("link", from, to);
}

int faultyLinkAt(int fromFolder, const char* from, int toFolder, const char* to, int flags) {
    return risk("linkat", fromFolder, from, toFolder, to, flags);
}

int faultyRename(const char* from, const char* to) {
    return risk("rename", from, to);
}

int faultyRenameAt(int fromFolder, const char* from, int toFolder, const char* to, unsigned flags) {
    return isOldDisk() ? refuse(EINVAL) : risk("renameat2", fromFolder, from, toFolder, to, flags);
}

// Only a moment to be killed at: nothing could clear up after a failure to clear up.
int faultyUnlink(const char* path) {
    fateOfCall("unlink");
    return passOn<int>("unlink", path);
}

int faultyMakeFolder(const char* path, mode_t mode) {
    return risk("mkdir", path, mode);
}

int faultyAccess(const char* path, int mode) {
    return isOldDisk() && std::string(path) == "/proc/self/fd" ? refuse(ENOENT) : passOn<int>("access", path, mode);
}
