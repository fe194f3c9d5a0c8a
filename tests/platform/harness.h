#pragma once

#include <functional>
#include <source_location>
#include <span>
#include <string>

/// The tests of core/platform also run under Wine, where there is no Qt, so they do without Qt Test.
namespace ws::test {

struct Case {
    const char* name;
    void (*run)(const std::string& folder); ///< the folder is new, and goes afterwards
};

std::span<const Case> fileCases();
std::span<const Case> processCases();

/// What this program does when a test starts it again as `platform_tests ROLE FOLDER`. Returns its exit code.
int playRole(const std::string& role, const std::string& folder);

/// Ends the running case unless `holds`.
void expect(bool holds, std::source_location place = std::source_location::current());

/// Through the C++ library, so that the code under test is not its own judge.
void writeText(const std::string& path, const std::string& text);
std::string textOf(const std::string& path);

/// Gives up after a generous deadline.
bool eventually(const std::function<bool()>& isDone);

} // namespace ws::test
