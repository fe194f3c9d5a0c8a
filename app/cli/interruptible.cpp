#include "app/cli/interruptible.h"
#include "app/cli/disk_changes.h"

#include "core/base/thread_pool.h"
#include "core/platform/process.h"

#include <QScopeGuard>

#include <chrono>
#include <future>
#include <iostream>

namespace ws::cli {
namespace {

using Seconds = std::chrono::duration<double>;

void showProgress(const Progress& progress, Seconds elapsed, ProgressText* describe) {
    const auto done = static_cast<double>(progress.done);
    const auto percent = static_cast<int>(100 * progress.share());
    const QString text = progress.secondsToWait > 0 ? describeWait(progress)
                         : progress.stage.load()    ? describeStage(progress, elapsed.count())
                                                    : describe(percent, done / elapsed.count());
    std::cerr << "\r\x1B[K" << text.toStdString();
}

} // namespace

Result<void> runUntilInterrupted(const std::function<void(const Job&)>& task, ProgressText* describe) {
    // Ctrl-C has to end a question that comes later. But once something is written, the exit code must say so.
    const platform::InterruptWatch watch;
    const auto outlast = qScopeGuard([] {
        if (!changedPaths().isEmpty())
            platform::outlastInterrupts();
    });

    std::stop_source stop;
    // One that came as the last task ended still counts.
    if (platform::wasInterrupted())
        stop.request_stop();
    const Job job{.stop = stop.get_token(), .mayDownload = true};
    std::packaged_task<Result<void>()> run([&] {
        const JobScope scope(job);
        return attempt([&] { task(job); });
    });
    auto work = run.get_future();
    const std::jthread thread = startThread(std::move(run));
    const bool showsProgress = platform::isTerminal(platform::Stream::Error);
    const auto start = std::chrono::steady_clock::now();
    while (work.wait_for(std::chrono::milliseconds(40)) != std::future_status::ready) {
        if (platform::wasInterrupted())
            stop.request_stop();
        if (showsProgress)
            showProgress(*job.progress, std::chrono::steady_clock::now() - start, describe);
    }
    if (showsProgress)
        std::cerr << "\r\x1B[K";
    return work.get();
}

} // namespace ws::cli
