#pragma once

#include "core/base/error.h"

#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>

namespace ws {

/// Counts that a front polls while the work runs.
struct Progress {
    std::atomic<uint64_t> done = 0;
    std::atomic<uint64_t> total = 0;
};

/// What long work needs from whoever started it.
struct Job {
    enum class Priority : uint8_t { Background, Interactive };

    std::stop_token stop;
    std::shared_ptr<Progress> progress = std::make_shared<Progress>();
    Priority priority = Priority::Background;

    void throwIfStopped() const {
        if (stop.stop_requested())
            throw Error(msg("Cancelled."), Error::Kind::Cancelled);
    }
};

/// Job::throwIfStopped for the job whose step this thread is running, if any. A step that may take long calls it.
void throwIfJobStopped();

void setComputeThreads(int count);

/// Calls `work` for 0..count-1 on the compute pool, starting them in order, and waits. The first failure stops the
/// rest and is thrown again here. Not for use from inside the pool.
void parallelFor(size_t count, const Job& job, const std::function<void(size_t)>& work);

} // namespace ws
