#include "tests/platform/children.h"

#include "tests/platform/harness.h"

#ifdef _WIN32

#include "core/platform/windows/handles.h"

#include <map>

namespace ws::test {
namespace {

std::map<int64_t, platform::OwnedHandle> started;

} // namespace

int64_t startSelf(const std::string& role, const std::string& folder, const platform::ProcessTree* tree) {
    std::string program(1 << 12, '\0');
    program.resize(::GetModuleFileNameA(nullptr, program.data(), static_cast<DWORD>(program.size())));
    std::string command = '"' + program + "\" " + role + " \"" + folder + '"';
    STARTUPINFOA startup{.cb = sizeof(STARTUPINFOA)};
    PROCESS_INFORMATION child{};
    // Ctrl-C goes to every process of a console, so each child has its own.
    const DWORD flags = CREATE_NO_WINDOW | (tree ? platform::ProcessTree::creationFlags() : 0);
    expect(
        ::CreateProcessA(nullptr, command.data(), nullptr, nullptr, FALSE, flags, nullptr, nullptr, &startup, &child));
    ::CloseHandle(child.hThread);
    started[child.dwProcessId] = platform::owned(child.hProcess);
    expect(!tree || !tree->adopt(child.dwProcessId));
    return child.dwProcessId;
}

int awaitExit(int64_t child) {
    DWORD code = 0;
    expect(::WaitForSingleObject(started.at(child).get(), 60'000) == WAIT_OBJECT_0);
    expect(::GetExitCodeProcess(started.at(child).get(), &code));
    return static_cast<int>(code);
}

void pressCtrlC() {
    // A new process group starts with Ctrl-C ignored.
    ::SetConsoleCtrlHandler(nullptr, FALSE);
    expect(::GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0));
}

} // namespace ws::test

#else

#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

namespace ws::test {

int64_t startSelf(const std::string& role, const std::string& folder, const platform::ProcessTree* tree) {
    const pid_t child = ::fork();
    if (child == 0) {
        // A shell starts background jobs with Ctrl-C ignored.
        std::signal(SIGINT, SIG_DFL);
        if (tree)
            tree->enter();
        ::execl("/proc/self/exe", "platform_tests", role.c_str(), folder.c_str(), nullptr);
        ::_exit(1);
    }
    expect(child > 0 && (!tree || !tree->adopt(child)));
    return child;
}

int awaitExit(int64_t child) {
    int status = 0;
    expect(::waitpid(static_cast<pid_t>(child), &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void pressCtrlC() {
    expect(::kill(::getpid(), SIGINT) == 0);
}

} // namespace ws::test

#endif
