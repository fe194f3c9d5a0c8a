#include "core/base/thread_pool.h"

#include "core/platform/process.h"

#include <algorithm>

namespace ws {
namespace {

/// Each thread reserves a stack of 8 MiB and a heap of 64 MiB. Under `ulimit -v`, half the space is left for the work.
size_t threadsThatFit() {
    constexpr uint64_t spacePerThread = uint64_t{2} * (8 + 64) << 20;
    return std::max<size_t>(1, platform::addressSpaceLimit().value_or(UINT64_MAX) / spacePerThread);
}

} // namespace

void failToStartThread() {
    fail("A thread cannot be started. The limit on memory (ulimit -v) or on processes (ulimit -u) may be too low.");
}

void ThreadPool::setMostThreads(int count) {
    const std::scoped_lock lock(m_mutex);
    m_mostThreads = std::min(static_cast<size_t>(std::max(count, 1)), threadsThatFit());
}

size_t ThreadPool::mostThreads() const {
    const std::scoped_lock lock(m_mutex);
    return m_mostThreads;
}

size_t ThreadPool::activeThreadCount() const {
    const std::scoped_lock lock(m_mutex);
    return std::min(m_active + m_waiting.size(), m_threads.size());
}

void ThreadPool::start(std::function<void()> task, int priority) {
    const std::scoped_lock lock(m_mutex);
    if (m_threads.size() < m_mostThreads && m_active + m_waiting.size() >= m_threads.size())
        addThread();
    m_waiting.emplace(priority, std::move(task));
    m_hasWork.notify_one();
}

void ThreadPool::waitForDone() {
    std::unique_lock lock(m_mutex);
    m_isDone.wait(lock, [this] { return m_active == 0 && m_waiting.empty(); });
}

void ThreadPool::addThread() {
    m_threads.reserve(m_threads.size() + 1);
    try {
        m_threads.push_back(startThread([this](const std::stop_token& stop) { serve(stop); }));
    } catch (const Error&) {
        if (m_threads.empty())
            throw;
        m_mostThreads = m_threads.size();
    }
}

void ThreadPool::serve(const std::stop_token& stop) {
    std::unique_lock lock(m_mutex);
    while (m_hasWork.wait(lock, stop, [this] { return !m_waiting.empty() && m_active < m_mostThreads; })) {
        std::function<void()> task = std::move(m_waiting.extract(m_waiting.begin()).mapped());
        ++m_active;
        lock.unlock();
        task();
        task = nullptr; // what it captured may take long to free
        lock.lock();
        if (--m_active == 0)
            m_isDone.notify_all();
    }
}

} // namespace ws
