#include "core/platform/process.h"

#include "core/platform/windows/handles.h"

#include <tlhelp32.h>

#include <atomic>
#include <mutex>

namespace ws::platform {
namespace {

std::atomic<int> interruptWatches = 0;
std::atomic<bool> hasSeenInterrupt = false;
std::atomic<bool> outlastsInterrupts = false;

HANDLE handleOf(Stream stream) {
    constexpr std::array<DWORD, 3> numbers{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    return ::GetStdHandle(numbers[static_cast<size_t>(stream)]);
}

/// Runs on a thread of its own. FALSE leaves the event to Windows, which ends the process.
BOOL WINAPI answerConsoleEvent(DWORD event) {
    if (interruptWatches == 0 && !outlastsInterrupts)
        return FALSE;
    if (interruptWatches > 0)
        hasSeenInterrupt = true;
    // When the console closes, the process ends as soon as this returns. Waiting gives it five seconds to clear up.
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        ::Sleep(INFINITE);
    return TRUE;
}

void listenToConsole() {
    static std::once_flag once;
    std::call_once(once, [] { ::SetConsoleCtrlHandler(answerConsoleEvent, TRUE); });
}

std::error_code resumeThreadsOf(DWORD process) {
    const OwnedHandle threads = owned(::CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
    if (!threads)
        return lastError();
    THREADENTRY32 entry{.dwSize = sizeof(THREADENTRY32)};
    for (BOOL found = ::Thread32First(threads.get(), &entry); found; found = ::Thread32Next(threads.get(), &entry)) {
        if (entry.th32OwnerProcessID != process)
            continue;
        const OwnedHandle thread = owned(::OpenThread(THREAD_SUSPEND_RESUME, FALSE, entry.th32ThreadID));
        if (!thread || ::ResumeThread(thread.get()) == static_cast<DWORD>(-1))
            return lastError();
    }
    return {};
}

} // namespace

void prepareProcess() {
    ::SetConsoleOutputCP(CP_UTF8);
    if (DWORD mode = 0; ::GetConsoleMode(handleOf(Stream::Error), &mode))
        ::SetConsoleMode(handleOf(Stream::Error), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

// The C library's isatty() takes NUL for a terminal.
bool isTerminal(Stream stream) {
    DWORD mode = 0;
    return ::GetConsoleMode(handleOf(stream), &mode);
}

std::optional<uint64_t> addressSpaceLimit() {
    return std::nullopt;
}

InterruptWatch::InterruptWatch() {
    listenToConsole();
    ++interruptWatches;
}

InterruptWatch::~InterruptWatch() {
    --interruptWatches;
}

bool wasInterrupted() {
    return hasSeenInterrupt;
}

void outlastInterrupts() {
    listenToConsole();
    outlastsInterrupts = true;
}

// Here that is only ever an error.
void outlastClosedPipes() {}

ProcessTree::ProcessTree() : m_anchor(std::bit_cast<intptr_t>(::CreateJobObjectW(nullptr, nullptr))) {}

ProcessTree::~ProcessTree() {
    if (m_anchor != 0)
        ::CloseHandle(std::bit_cast<HANDLE>(m_anchor));
}

uint32_t ProcessTree::creationFlags() {
    return CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP;
}

std::error_code ProcessTree::adopt(int64_t child) const {
    const auto job = std::bit_cast<HANDLE>(m_anchor);
    const auto number = static_cast<DWORD>(child);
    // Only this process has the job open, so it closes when this process ends.
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    const OwnedHandle process = owned(::OpenProcess(PROCESS_SET_QUOTA | PROCESS_TERMINATE, FALSE, number));
    if (!process || !::SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) ||
        !::AssignProcessToJobObject(job, process.get()))
        return lastError();
    return resumeThreadsOf(number);
}

void ProcessTree::kill(int64_t) const {
    ::TerminateJobObject(std::bit_cast<HANDLE>(m_anchor), 1);
}

} // namespace ws::platform
