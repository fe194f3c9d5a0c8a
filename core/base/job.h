#pragma once

#include "core/base/error.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>

namespace ws {

/// Counts that a front polls while the work runs.
struct Progress {
    std::atomic<uint64_t> done = 0;
    std::atomic<uint64_t> total = 0;
    std::atomic<uint64_t> headerBytes = 0;    ///< fetched from a server
    std::atomic<int64_t> secondsToWait = 0;   ///< before a server is asked again
    std::atomic<const char*> stage = nullptr; ///< of work in several, as a text for msg()

    double share() const { return static_cast<double>(done) / std::max(1.0, static_cast<double>(total)); }
};

/// "Waiting 12 s for the server"
inline QString describeWait(const Progress& progress) {
    return msg("Waiting %1 s for the server", progress.secondsToWait.load());
}

/// "Probing: 37%, about 3 min left", for work that has run for `seconds`.
QString describeStage(const Progress& progress, double seconds);

/// What long work needs from whoever started it.
struct Job {
    enum class Priority : uint8_t { Background, Interactive };

    std::stop_token stop;
    std::shared_ptr<Progress> progress = std::make_shared<Progress>();
    Priority priority = Priority::Background;
    bool mayDownload = false; ///< the user has asked for work that needs weights from a server

    void throwIfStopped() const {
        if (stop.stop_requested())
            throw Error(msg("Cancelled."), Error::Kind::Cancelled);
    }
};

/// Makes `job` the one that this thread is running, as parallelFor() does for each step.
class JobScope {
public:
    explicit JobScope(const Job& job);
    ~JobScope();
    Q_DISABLE_COPY_MOVE(JobScope)

private:
    const Job* m_outer;
};

/// Outside any scope, a job that nobody stops or watches.
const Job& runningJob();

/// A step that may take long calls this.
inline void throwIfJobStopped() {
    runningJob().throwIfStopped();
}

void setComputeThreads(int count);

/// Calls `work` for 0..count-1 on the compute pool, starting them in order, and waits. The first failure stops the
/// rest and is thrown again here. Not for use from inside the pool.
void parallelFor(size_t count, const Job& job, const std::function<void(size_t)>& work);

} // namespace ws
