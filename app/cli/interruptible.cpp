#include "app/cli/interruptible.h"
#include "app/cli/disk_changes.h"

#include "core/base/thread_pool.h"

#include <QScopeGuard>

#include <chrono>
#include <csignal>
#include <future>
#include <iostream>
#include <map>
#include <unistd.h>

namespace ws::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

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
    std::map<int, void (*)(int)> handlers;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        handlers[signal] = std::signal(signal, [](int) { interrupted = 1; });
        // One that was ignored, as under nohup, stays ignored.
        if (handlers[signal] == SIG_IGN)
            std::signal(signal, SIG_IGN);
    }
    // Ctrl-C has to end a question that comes later. But once something is written, the exit code must say so.
    const auto restore = qScopeGuard([&] {
        if (!changedPaths().isEmpty()) {
            outlastSignals();
            return;
        }
        for (const auto& [signal, handler] : handlers)
            std::signal(signal, handler);
    });

    std::stop_source stop;
    // One that came as the last task ended still counts.
    if (interrupted != 0)
        stop.request_stop();
    const Job job{.stop = stop.get_token(), .mayDownload = true};
    std::packaged_task<Result<void>()> run([&] {
        const JobScope scope(job);
        return attempt([&] { task(job); });
    });
    auto work = run.get_future();
    const std::jthread thread = startThread(std::move(run));
    const bool showsProgress = ::isatty(STDERR_FILENO) != 0;
    const auto start = std::chrono::steady_clock::now();
    while (work.wait_for(std::chrono::milliseconds(40)) != std::future_status::ready) {
        if (interrupted != 0)
            stop.request_stop();
        if (showsProgress)
            showProgress(*job.progress, std::chrono::steady_clock::now() - start, describe);
    }
    if (showsProgress)
        std::cerr << "\r\x1B[K";
    return work.get();
}

} // namespace ws::cli
