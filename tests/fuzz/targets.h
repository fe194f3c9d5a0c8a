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

    /// How many mutations the test has time for.
    size_t testedMutants = 400;
};

std::span<const Target> targets();

// Each of these has a file of its own.
Target converterTarget();
Target sentencePieceTarget();
Target adapterTarget();
Target probesTarget();
Target predictionsTarget();
Target journalTarget();
Target settingsTarget();
Target ollamaTarget();

} // namespace ws::fuzz
