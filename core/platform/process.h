#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <system_error>

/// This process, what interrupts it, and the processes that it starts.
namespace ws::platform {

/// The first call of a program. Afterwards no file can take the place of a standard stream that was closed, a limit on
/// file sizes is a write error like any other, and a Windows console shows UTF-8 and follows escape sequences.
void prepareProcess();

enum class Stream : uint8_t { Input, Output, Error };

bool isTerminal(Stream stream);

/// The most address space that the process may use, if there is a limit.
std::optional<uint64_t> addressSpaceLimit();

/// While one lives, Ctrl-C, a request to end and a closed terminal only set wasInterrupted(). One that the process was
/// told to ignore, as under nohup, stays ignored.
class InterruptWatch {
public:
    InterruptWatch();
    ~InterruptWatch();
    InterruptWatch(const InterruptWatch&) = delete;
    InterruptWatch& operator=(const InterruptWatch&) = delete;

private:
    [[maybe_unused]] std::array<void (*)(int), 3> m_earlierHandlers{};
};

/// Whether any watch has seen one.
bool wasInterrupted();

/// From now on no interrupt and no closed pipe ends the process. On POSIX each still ends a call that waits.
void outlastInterrupts();

/// From now on, writing to a pipe whose reader has gone is an error, and does not end the process.
void outlastClosedPipes();

/// A child process with all that it starts. They are killed together. If this process dies, Windows kills them all,
/// and Linux the child.
class ProcessTree {
public:
    ProcessTree();
    ProcessTree(const ProcessTree&) = delete;
    ProcessTree& operator=(const ProcessTree&) = delete;

#ifdef _WIN32
    ~ProcessTree();

    /// For CreateProcess. The child then waits for adopt(), so nothing that it starts can escape.
    static uint32_t creationFlags();
#else
    /// The child calls this between fork and exec.
    void enter() const;
#endif

    /// The parent calls this once the child is started.
    std::error_code adopt(int64_t child) const;

    /// Only while the child has not been waited for, since its number is then free for another.
    void kill(int64_t child) const;

private:
    intptr_t m_anchor; ///< the number of this process, or on Windows a job object
};

} // namespace ws::platform
