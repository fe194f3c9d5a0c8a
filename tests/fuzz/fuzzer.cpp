// fuzzer --target=NAME [--seeds=FOLDER] [libFuzzer's arguments]. libFuzzer ignores those with two dashes.
// fuzzer --list names the targets.

#include "core/base/job.h"
#include "tests/fuzz/targets.h"
#include "tests/fuzz/value_mutation.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace {

const ws::fuzz::Target* chosen = nullptr;

std::string_view optionIn(std::span<char*> arguments, std::string_view prefix) {
    for (const std::string_view argument : arguments) {
        if (argument.starts_with(prefix))
            return argument.substr(prefix.size());
    }
    return {};
}

void writeSeeds(const std::filesystem::path& folder) {
    std::filesystem::create_directories(folder);
    for (int number = 0; const std::string& seed : chosen->seeds())
        std::ofstream(folder / ("seed-" + std::to_string(number++)), std::ios::binary) << seed;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer declares these.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
    const std::span arguments(*argv, static_cast<size_t>(*argc));
    std::string names;
    for (const ws::fuzz::Target& target : ws::fuzz::targets()) {
        names.append(" ").append(target.name);
        if (target.name == optionIn(arguments, "--target="))
            chosen = &target;
    }
    if (arguments.size() == 2 && std::string_view(arguments[1]) == "--list") {
        std::cout << names.substr(1) << '\n' << std::flush;
        std::_Exit(0);
    }
    if (!chosen) {
        std::cerr << "fuzzer: --target= takes one of:" << names << '\n';
        std::_Exit(2);
    }
    if (const std::string_view folder = optionIn(arguments, "--seeds="); !folder.empty())
        writeSeeds(folder);
    ws::setComputeThreads(1);
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    chosen->run({reinterpret_cast<const char*>(data), size});
    return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t mostSize);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t mostSize, unsigned seed) {
    const std::optional<std::string> mutant =
        seed % 3 == 0 ? std::nullopt : ws::fuzz::withOtherValue({reinterpret_cast<const char*>(data), size}, seed);
    if (!mutant || mutant->size() > mostSize)
        return LLVMFuzzerMutate(data, size, mostSize);
    std::ranges::copy(*mutant, data);
    return mutant->size();
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
