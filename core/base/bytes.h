#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace ws {

static_assert(std::endian::native == std::endian::little, "Stored numbers are loaded without swapping.");

using Bytes = std::span<uint8_t>;
using ConstBytes = std::span<const uint8_t>;

/// Reads a little-endian number from any alignment.
template <typename T>
T load(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <typename T>
void store(T value, void* to) {
    std::memcpy(to, &value, sizeof value);
}

template <typename T>
void appendNumber(std::string& to, T value) {
    to.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline ConstBytes bytesOf(std::string_view text) {
    return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

template <typename T>
Bytes writableBytes(std::span<T> values) {
    return {reinterpret_cast<uint8_t*>(values.data()), values.size_bytes()};
}

} // namespace ws
