#include "core/base/job.h"

#include "core/base/thread_pool.h"

#include <QThread>

#include <condition_variable>
#include <mutex>

namespace ws {
namespace {

ThreadPool& computePool() {
    static ThreadPool pool(QThread::idealThreadCount());
    return pool;
}

thread_local const Job* currentJob = nullptr;

class ParallelLoop {
public:
    ParallelLoop(size_t count, const Job& job, const std::function<void(size_t)>& work)
        : m_count(count), m_job(job), m_work(work) {}

    void run() {
        std::unique_lock lock(m_mutex);
        for (size_t i = 0; i < computePool().mostThreads(); ++i)
            queueNext();
        m_idle.wait(lock, [this] { return m_running == 0; });
        if (m_failure)
            std::rethrow_exception(m_failure);
    }

private:
    // Each step is a task of its own, so that more urgent work can get in between two of them.
    void queueNext() {
        if (m_next == m_count || m_failure)
            return;
        try {
            computePool().start([this, index = m_next++] { step(index); }, static_cast<int>(m_job.priority));
            ++m_running;
        } catch (...) {
            m_failure = std::current_exception();
        }
    }

    void step(size_t index) {
        std::exception_ptr failure;
        try {
            const JobScope scope(m_job);
            m_job.throwIfStopped();
            m_work(index);
        } catch (...) {
            failure = std::current_exception();
        }
        const std::scoped_lock lock(m_mutex);
        if (!m_failure)
            m_failure = std::move(failure);
        queueNext();
        if (--m_running == 0)
            m_idle.notify_one();
    }

    size_t m_count;
    const Job& m_job;
    const std::function<void(size_t)>& m_work;
    std::mutex m_mutex;
    std::condition_variable m_idle;
    size_t m_next = 0;
    int m_running = 0;
    std::exception_ptr m_failure;
};

} // namespace

JobScope::JobScope(const Job& job) : m_outer(std::exchange(currentJob, &job)) {}

JobScope::~JobScope() {
    currentJob = m_outer;
}

const Job& runningJob() {
    static const Job unwatched;
    return currentJob ? *currentJob : unwatched;
}

QString describeStage(const Progress& progress, double seconds) {
    const char* stage = progress.stage;
    const QString name = msg(stage ? stage : "Preparing");
    const double share = std::min(progress.share(), 0.99);
    if (share < 0.01 || seconds < 2)
        return name + "…";
    return msg("%1: %2%, about %3 left", name, static_cast<int>(100 * share),
               formatDuration(seconds * (1 - share) / share));
}

void setComputeThreads(int count) {
    computePool().setMostThreads(count);
}

void parallelFor(size_t count, const Job& job, const std::function<void(size_t)>& work) {
    ParallelLoop(count, job, work).run();
}

} // namespace ws
