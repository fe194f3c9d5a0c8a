#include "core/platform/file.h"

#include "core/platform/windows/handles.h"

#include <algorithm>

namespace ws::platform {
namespace {

/// One call moves at most what a DWORD counts, and a share refuses far less than that.
constexpr size_t mostBytesAtOnce = 16 << 20;

HANDLE handleOf(const File& file) {
    return std::bit_cast<HANDLE>(file.handle());
}

/// With one of these, a call neither depends on the file's pointer nor is disturbed by another thread that moves it.
OVERLAPPED positionAt(uint64_t offset) {
    OVERLAPPED position{};
    position.Offset = static_cast<DWORD>(offset);
    position.OffsetHigh = static_cast<DWORD>(offset >> 32);
    return position;
}

DWORD nextStep(size_t left) {
    return static_cast<DWORD>(std::min(left, mostBytesAtOnce));
}

std::optional<FILE_STANDARD_INFO> standardInfoOf(const File& file) {
    FILE_STANDARD_INFO about{};
    if (!::GetFileInformationByHandleEx(handleOf(file), FileStandardInfo, &about, sizeof about))
        return std::nullopt;
    return about;
}

} // namespace

File::Opened File::owning(Handle handle) {
    if (handle == none)
        return std::unexpected(lastError());
    return File(handle);
}

File::Opened File::openToRead(const std::string& path) {
    return owning(std::bit_cast<Handle>(openEntry(path, GENERIC_READ, OPEN_EXISTING)));
}

File::Opened File::create(const std::string& path) {
    return owning(
        std::bit_cast<Handle>(openEntry(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, FILE_FLAG_OPEN_REPARSE_POINT)));
}

// A link is opened itself, so nothing is made where it points.
File::Opened File::openToLock(const std::string& path) {
    return owning(std::bit_cast<Handle>(
        openEntry(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT)));
}

File::~File() {
    if (isOpen())
        ::CloseHandle(handleOf(*this));
}

File::Opened File::duplicate() const {
    HANDLE copy = nullptr;
    const HANDLE process = ::GetCurrentProcess();
    if (!::DuplicateHandle(process, handleOf(*this), process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return std::unexpected(lastError());
    return File(std::bit_cast<Handle>(copy));
}

EntryStamp File::stamp() const {
    return stampFrom(handleOf(*this)).value_or(EntryStamp());
}

bool File::isRegular() const {
    const auto about = standardInfoOf(*this);
    return ::GetFileType(handleOf(*this)) == FILE_TYPE_DISK && about && !about->Directory;
}

bool File::hasName() const {
    const auto about = standardInfoOf(*this);
    return !about || (about->NumberOfLinks > 0 && !about->DeletePending);
}

std::expected<size_t, std::error_code> File::read(uint64_t offset, std::span<uint8_t> into) const {
    size_t done = 0;
    while (done < into.size()) {
        OVERLAPPED position = positionAt(offset + done);
        DWORD got = 0;
        if (!::ReadFile(handleOf(*this), into.data() + done, nextStep(into.size() - done), &got, &position) &&
            ::GetLastError() != ERROR_HANDLE_EOF)
            return std::unexpected(lastError());
        if (got == 0)
            break;
        done += got;
    }
    return done;
}

std::error_code File::write(uint64_t offset, std::span<const uint8_t> bytes) const {
    for (size_t done = 0; done < bytes.size();) {
        OVERLAPPED position = positionAt(offset + done);
        DWORD put = 0;
        if (!::WriteFile(handleOf(*this), bytes.data() + done, nextStep(bytes.size() - done), &put, &position))
            return lastError();
        if (put == 0)
            return {ERROR_WRITE_FAULT, std::system_category()};
        done += put;
    }
    return {};
}

std::error_code File::resize(uint64_t size) const {
    FILE_END_OF_FILE_INFO end{};
    end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
    return errorOf(::SetFileInformationByHandle(handleOf(*this), FileEndOfFileInfo, &end, sizeof end));
}

std::error_code File::sync() const {
    return errorOf(::FlushFileBuffers(handleOf(*this)));
}

void File::takePermissionsOf(const std::string&) const {}

// Windows keeps everyone else from the bytes that are locked, so this locks one that no file has.
bool File::tryLock() const {
    OVERLAPPED position = positionAt(uint64_t{1} << 62);
    return ::LockFileEx(handleOf(*this), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &position) ||
           ::GetLastError() != ERROR_LOCK_VIOLATION;
}

// Only the C library's descriptors are limited, and a File is none.
void raiseOpenFileLimit() {}

} // namespace ws::platform
