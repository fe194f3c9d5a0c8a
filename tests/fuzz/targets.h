#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

/// One target for each parser. libFuzzer runs them, and so does a seeded test.
namespace ws::fuzz {

struct Target {
    const char* name = nullptr;

    /// Whether the input was read rather than refused. Any exception is a fault of ours.
    bool (*run)(std::string_view input) = nullptr;

    /// Inputs that are read.
    std::vector<std::string> (*seeds)() = nullptr;
};

std::span<const Target> targets();

} // namespace ws::fuzz
