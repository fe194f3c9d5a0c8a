#pragma once

#include "core/base/thread_pool.h"

#include <QCoroFuture>
#include <QCoroTask>
#include <QFutureWatcher>
#include <QPromise>

namespace ws {

/// Threads that read headers, plan, and wait for the compute pool.
ThreadPool& jobPool();

/// Runs `work` off the UI thread. The future is never cancelled and never throws, as QCoro 0.8 handles neither.
///
/// Name the future and await the name: GCC 12 destroys the captures of a lambda written inside `co_await` twice.
/// `work` captures values, never a widget, and its awaiter checks a QPointer when it resumes.
template <typename Work>
QFuture<Result<std::invoke_result_t<Work>>> inBackground(Work work) {
    using Outcome = Result<std::invoke_result_t<Work>>;
    const auto promise = std::make_shared<QPromise<Outcome>>();
    const auto finish = [promise](Outcome outcome) {
        promise->addResult(std::move(outcome));
        promise->finish();
    };
    promise->start();
    const Result<void> started =
        attempt([&] { jobPool().start([work = std::move(work), finish] { finish(attempt(work)); }); });
    if (!started)
        finish(std::unexpected(started.error()));
    return promise->future();
}

/// Of several requests under way, only the newest one's result is wanted.
class LatestRequest : public QObject {
public:
    template <typename Work, typename Deliver>
    void start(Work work, const Deliver& deliver) {
        const auto future = inBackground(std::move(work));
        auto* watcher = new QFutureWatcher<decltype(future.result())>(this);
        connect(watcher, &QFutureWatcherBase::finished, this, [this, watcher, deliver, request = ++m_newest] {
            watcher->deleteLater();
            if (request == m_newest)
                deliver(watcher->result());
        });
        watcher->setFuture(future);
    }

    /// Drops the result of whatever is under way.
    void abandon() { ++m_newest; }

private:
    uint64_t m_newest = 0;
};

} // namespace ws
