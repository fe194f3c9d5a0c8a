#include "core/formats/packed/schemes.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <string>

namespace ws::packed {
namespace {

constexpr TypeInfo scheme(std::string_view name, uint32_t values, uint32_t bytes) {
    return {.name = name, .kind = TypeKind::Packed, .blockSize = values, .blockBytes = bytes};
}

// These fix the size of a group, so their scales count towards their bits. In the others only the codes do.
constexpr std::array withScales{scheme("NVFP4", 16, 9), scheme("MXFP4", 32, 17), scheme("MXFP8", 32, 33)};

} // namespace

Type schemeNamed(std::string_view name, uint64_t bits) {
    if (const auto* found = std::ranges::find(withScales, name, &TypeInfo::name); found != withScales.end())
        return found;
    constexpr size_t longestName = 32;
    static std::mutex mutex;
    static std::map<std::string, TypeInfo, std::less<>> seen;
    const std::scoped_lock lock(mutex);
    const auto [entry, added] = seen.try_emplace(std::string(name.substr(0, longestName)));
    if (added)
        entry->second = scheme(entry->first, 8, static_cast<uint32_t>(bits));
    return &entry->second;
}

Type schemeOfWidth(std::string_view family, uint64_t bits) {
    return schemeNamed(std::string(family) + std::to_string(bits), bits);
}

} // namespace ws::packed
