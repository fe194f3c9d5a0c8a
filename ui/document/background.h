#pragma once

#include "core/base/error.h"

#include <QCoroFuture>
#include <QCoroTask>
#include <QtConcurrentRun>

namespace ws {

/// Threads that read headers, plan, and wait for the compute pool.
QThreadPool& jobPool();

/// Runs `work` off the UI thread. The future is never cancelled and never throws, as QCoro 0.8 handles neither.
///
/// Name the future and await the name: GCC 12 destroys the captures of a lambda written inside `co_await` twice.
/// `work` captures values, never a widget, and its awaiter checks a QPointer when it resumes.
template <typename Work>
QFuture<Result<std::invoke_result_t<Work>>> inBackground(Work work) {
    return QtConcurrent::run(&jobPool(), [work = std::move(work)] { return attempt(work); });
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
