// What only Linux offers is a help, not a need. Elsewhere these calls do nothing, and their callers take the plain way.

#include "core/platform/file.h"

#ifndef __linux__

namespace ws::platform {

File::Opened File::createUnnamed(const std::string&) {
    return std::unexpected(std::make_error_code(std::errc::function_not_supported));
}

std::error_code File::giveName(const std::string&) const {
    return std::make_error_code(std::errc::function_not_supported);
}

uint64_t File::copy(uint64_t, const File&, uint64_t, uint64_t) const {
    return 0;
}

void File::startWriteback(uint64_t, uint64_t) const {}

std::error_code File::finishWriteback(uint64_t, uint64_t) const {
    return {};
}

void File::dropFromCache(uint64_t, uint64_t) const {}

} // namespace ws::platform

#endif
