#pragma once

#include "core/platform/process.h"

#include <string>

/// What the tests need of each system to start this program again, as QProcess would.
namespace ws::test {

/// Starts it in a role, and in `tree` if there is one. Returns the number of the process.
int64_t startSelf(const std::string& role, const std::string& folder, const platform::ProcessTree* tree = nullptr);

/// Its exit code, which is not 0 if it was killed.
int awaitExit(int64_t child);

/// Presses Ctrl-C for this process alone, which must have been started in a tree.
void pressCtrlC();

} // namespace ws::test
