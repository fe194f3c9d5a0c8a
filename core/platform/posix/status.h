#pragma once

#include "core/platform/entries.h"

#include <cerrno>
#include <sys/stat.h>

namespace ws::platform {

inline std::error_code lastError() {
    return {errno, std::system_category()};
}

/// Of a call that returns 0 when it succeeds.
inline std::error_code errorOf(int result) {
    return result == 0 ? std::error_code() : lastError();
}

inline EntryStamp stampFrom(const struct stat& status) {
#ifdef __linux__
    // Only ever compared, so it may wrap.
    const auto modified = static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                                               static_cast<uint64_t>(status.st_mtim.tv_nsec));
#else
    const int64_t modified = status.st_mtime;
#endif
    return {static_cast<uint64_t>(status.st_dev), status.st_ino, static_cast<uint64_t>(status.st_size), modified};
}

} // namespace ws::platform
