#pragma once

#include "core/base/error.h"

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace ws {

/// For a thread that the system would not give us.
[[noreturn]] void failToStartThread();

/// Throws an Error if the thread cannot start.
template <typename Work>
std::jthread startThread(Work work) {
    try {
        return std::jthread(std::move(work));
    } catch (const std::system_error&) {
        failToStartThread();
    }
}

/// Runs tasks on as many threads as it is allowed and can get. QThreadPool does not notice a thread that failed to
/// start, and the task that it gave to that thread never runs.
class ThreadPool {
public:
    explicit ThreadPool(int mostThreads) { setMostThreads(mostThreads); }

    /// Waits for every task.
    ~ThreadPool() { waitForDone(); }
    Q_DISABLE_COPY_MOVE(ThreadPool)

    /// A limit on the address space lowers it.
    void setMostThreads(int count);
    size_t mostThreads() const;
    size_t activeThreadCount() const;

    /// `task` throws nothing. A higher priority goes first. Throws an Error if not even one thread can be had.
    void start(std::function<void()> task, int priority = 0);
    void waitForDone();

private:
    void addThread();
    void serve(const std::stop_token& stop);

    mutable std::mutex m_mutex;
    std::condition_variable_any m_hasWork;
    std::condition_variable m_isDone;
    std::multimap<int, std::function<void()>, std::greater<>> m_waiting; ///< by priority, and then by arrival
    size_t m_mostThreads = 1;
    size_t m_active = 0;
    std::vector<std::jthread> m_threads; ///< last, so that they end first
};

} // namespace ws
