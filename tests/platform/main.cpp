#include "core/platform/entries.h"
#include "tests/platform/harness.h"

#include <chrono>
#include <fstream>
#include <iostream>
#include <random>
#include <thread>

namespace ws::test {
namespace {

bool passes(const Case& test) {
    const std::u8string temporary = std::filesystem::temp_directory_path().generic_u8string();
    const std::string folder =
        std::string(temporary.begin(), temporary.end()) + "/weightsmith-" + std::to_string(std::random_device()());
    std::filesystem::create_directory(platform::nativePath(folder));
    std::string failure;
    try {
        test.run(folder);
    } catch (const std::exception& error) {
        failure = error.what();
    }
    platform::removeTree(folder);
    std::cout << (failure.empty() ? "PASS " : "FAIL ") << test.name << ' ' << failure << '\n' << std::flush;
    return failure.empty();
}

int runCases() {
    int failures = 0;
    for (const auto cases : {fileCases(), processCases()}) {
        for (const Case& test : cases)
            failures += passes(test) ? 0 : 1;
    }
    return failures == 0 ? 0 : 1;
}

} // namespace

void expect(bool holds, std::source_location place) {
    if (!holds)
        throw std::runtime_error(std::string(place.file_name()) + ':' + std::to_string(place.line()));
}

void writeText(const std::string& path, const std::string& text) {
    std::ofstream file(platform::nativePath(path), std::ios::binary);
    expect(static_cast<bool>(file << text << std::flush));
}

std::string textOf(const std::string& path) {
    std::ifstream file(platform::nativePath(path), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

bool eventually(const std::function<bool()>& isDone) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (!isDone()) {
        if (std::chrono::steady_clock::now() > deadline)
            return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return true;
}

} // namespace ws::test

int main(int argc, char** argv) {
    try {
        return argc == 3 ? ws::test::playRole(argv[1], argv[2]) : ws::test::runCases();
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
