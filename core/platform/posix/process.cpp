#include "core/platform/process.h"

#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

namespace ws::platform {
namespace {

constexpr std::array<int, 3> interrupts{SIGINT, SIGTERM, SIGHUP};

std::atomic<bool> hasSeenInterrupt = false;
std::atomic<bool> outlastsInterrupts = false;

/// Unlike a signal that is ignored, one that is disarmed still ends a call that waits.
void disarm(int signal) {
    struct sigaction action{};
    action.sa_handler = [](int) {};
    ::sigaction(signal, &action, nullptr);
}

} // namespace

void prepareProcess() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        // open() gives the lowest number that is free. Writing to it still fails, as it should.
        if (::fcntl(stream, F_GETFD) < 0)
            ::open("/dev/null", O_RDONLY);
    }
    std::signal(SIGXFSZ, SIG_IGN);
}

bool isTerminal(Stream stream) {
    return ::isatty(static_cast<int>(stream)) != 0;
}

std::optional<uint64_t> addressSpaceLimit() {
    rlimit space{};
    if (::getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur == RLIM_INFINITY)
        return std::nullopt;
    return space.rlim_cur;
}

InterruptWatch::InterruptWatch() {
    for (size_t index = 0; index < interrupts.size(); ++index) {
        m_earlierHandlers[index] = std::signal(interrupts[index], [](int) { hasSeenInterrupt = true; });
        if (m_earlierHandlers[index] == SIG_IGN)
            std::signal(interrupts[index], SIG_IGN);
    }
}

InterruptWatch::~InterruptWatch() {
    for (size_t index = 0; index < interrupts.size(); ++index) {
        if (outlastsInterrupts)
            disarm(interrupts[index]);
        else
            std::signal(interrupts[index], m_earlierHandlers[index]);
    }
}

bool wasInterrupted() {
    return hasSeenInterrupt;
}

void outlastInterrupts() {
    outlastsInterrupts = true;
    for (const int signal : interrupts)
        disarm(signal);
    disarm(SIGPIPE);
}

void outlastClosedPipes() {
    std::signal(SIGPIPE, SIG_IGN);
}

ProcessTree::ProcessTree() : m_anchor(::getpid()) {}

void ProcessTree::enter() const {
    ::setpgid(0, 0);
#ifdef __linux__
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    // The parent may have ended before that took effect.
    if (::getppid() != m_anchor)
        ::_exit(1);
}

std::error_code ProcessTree::adopt(int64_t) const {
    return {};
}

void ProcessTree::kill(int64_t child) const {
    // 0 would mean our own group, and 1 every process.
    if (child > 1)
        ::kill(-static_cast<pid_t>(child), SIGKILL);
}

} // namespace ws::platform
