#pragma once

#include "core/platform/entries.h"

#include <bit>
#include <memory>

#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

namespace ws::platform {

/// Without FILE_SHARE_DELETE, nobody could rename, replace or delete a file while we have it open.
constexpr DWORD shareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

inline std::error_code lastError() {
    return {static_cast<int>(::GetLastError()), std::system_category()};
}

inline std::error_code errorOf(BOOL succeeded) {
    return succeeded ? std::error_code() : lastError();
}

struct HandleCloser {
    /// Leaves the last error as it is, so that a caller can still ask for it.
    void operator()(HANDLE handle) const {
        const DWORD cause = ::GetLastError();
        ::CloseHandle(handle);
        ::SetLastError(cause);
    }
};

using OwnedHandle = std::unique_ptr<void, HandleCloser>;

inline OwnedHandle owned(HANDLE handle) {
    return OwnedHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

/// Opens folders too.
inline HANDLE openEntry(const std::string& path, DWORD access, DWORD disposition, DWORD flags = 0) {
    return ::CreateFileW(nativePath(path).c_str(), access, shareAll, nullptr, disposition,
                         flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr);
}

inline uint64_t joined(DWORD high, DWORD low) {
    return uint64_t{high} << 32 | low;
}

inline std::optional<EntryStamp> stampFrom(HANDLE handle) {
    BY_HANDLE_FILE_INFORMATION about{};
    if (!handle || !::GetFileInformationByHandle(handle, &about))
        return std::nullopt;
    return EntryStamp{about.dwVolumeSerialNumber, joined(about.nFileIndexHigh, about.nFileIndexLow),
                      joined(about.nFileSizeHigh, about.nFileSizeLow), std::bit_cast<int64_t>(about.ftLastWriteTime)};
}

} // namespace ws::platform
