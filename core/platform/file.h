#pragma once

#include "core/platform/entries.h"

#include <expected>
#include <span>
#include <utility>

namespace ws::platform {

/// An open file, read and written by position from any thread. Others may rename, replace or delete it meanwhile.
class File {
public:
    /// A descriptor, or on Windows a HANDLE.
    using Handle = intptr_t;
    using Opened = std::expected<File, std::error_code>;

    /// Never waits, as opening a named pipe would.
    static Opened openToRead(const std::string& path);

    /// Fails if the name is taken.
    static Opened create(const std::string& path);

    /// A file in `folder` that has no name and vanishes with the process. Only Linux has those, and not on every disk.
    static Opened createUnnamed(const std::string& folder);

    /// Creates the file if need be. A link is not followed.
    static Opened openToLock(const std::string& path);

    File() = default;
    File(File&& other) noexcept : m_handle(std::exchange(other.m_handle, none)) {}
    File& operator=(File other) noexcept {
        std::swap(m_handle, other.m_handle);
        return *this;
    }
    ~File();

    bool isOpen() const { return m_handle != none; }
    Handle handle() const { return m_handle; }
    Opened duplicate() const;

    /// All zeros if the system does not answer.
    EntryStamp stamp() const;
    bool isRegular() const;

    /// False once it has been deleted or replaced.
    bool hasName() const;

    /// How many bytes it got: all, unless the file ends first.
    std::expected<size_t, std::error_code> read(uint64_t offset, std::span<uint8_t> into) const;
    std::error_code write(uint64_t offset, std::span<const uint8_t> bytes) const;

    /// Copies inside the kernel and returns how many bytes it managed, which may be none.
    uint64_t copy(uint64_t offset, const File& from, uint64_t fromOffset, uint64_t size) const;

    /// What it adds reads as zeros.
    std::error_code resize(uint64_t size) const;

    /// Starts writing a range to the disk.
    void startWriteback(uint64_t offset, uint64_t size) const;

    /// Waits for what startWriteback() began. A size of 0 means the whole file.
    std::error_code finishWriteback(uint64_t offset, uint64_t size) const;

    /// For a range that is on the disk.
    void dropFromCache(uint64_t offset, uint64_t size) const;

    std::error_code sync() const;

    /// Gives an unnamed file its name. Fails with `file_exists` if that is taken.
    std::error_code giveName(const std::string& path) const;

    /// If a regular file is at `path`. On Windows a file has the permissions of its folder instead.
    void takePermissionsOf(const std::string& path) const;

    /// Takes a lock that ends when the file is closed, and keeps nobody from reading or writing. False if another has
    /// it. On a file system without locks it is always granted.
    bool tryLock() const;

private:
    static constexpr Handle none = -1;

    explicit File(Handle handle) : m_handle(handle) {}

    /// With the system's last error if the handle is none.
    static Opened owning(Handle handle);

    Handle m_handle = none;
};

/// A lock that ends with its process, however that ends.
class FileLock {
public:
    FileLock() = default;

    /// Creates the file if need be, and never waits.
    explicit FileLock(const std::string& path) {
        File::Opened file = File::openToLock(path);
        if (!file)
            m_failure = file.error();
        else if (file->tryLock())
            m_file = std::move(*file);
        else
            m_isHeldByAnother = true;
    }

    bool isHeld() const { return m_file.isOpen(); }
    bool isHeldByAnother() const { return m_isHeldByAnother; }

    /// Why the file could not be opened.
    std::error_code failure() const { return m_failure; }

private:
    File m_file;
    bool m_isHeldByAnother = false;
    std::error_code m_failure;
};

/// Lets the process keep as many files open as the system allows.
void raiseOpenFileLimit();

} // namespace ws::platform
