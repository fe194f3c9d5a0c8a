#pragma once

#include "core/base/job.h"
#include "core/model/model.h"
#include "ui/document/background.h"

namespace ws {

/// The models whose files some work reads.
using Sources = std::vector<ModelPtr>;

/// LatestRequest for work on weights. Starting again, cancelling or going away stops what is under way.
class LatestJob {
public:
    LatestJob() = default;
    ~LatestJob() { cancel(); }
    Q_DISABLE_COPY_MOVE(LatestJob)

    /// `work` takes the Job. If one of `sources` has changed on disk, that is delivered in place of its result.
    template <typename Work, typename Deliver>
    void start(const Sources& sources, Job::Priority priority, const Work& work, const Deliver& deliver) {
        cancel();
        m_stop = {};
        m_progress = std::make_shared<Progress>();
        m_isRunning = true;
        m_request.start(
            [sources, work, job = Job{m_stop.get_token(), m_progress, priority}] {
                auto result = attempt([&] { return work(job); });
                for (const ModelPtr& source : sources)
                    source->verifyUnchanged();
                if (!result)
                    throw Error(result.error());
                return *std::move(result);
            },
            [this, deliver](const auto& result) {
                m_isRunning = false;
                deliver(result);
            });
    }

    void cancel() {
        m_stop.request_stop();
        m_request.abandon();
        m_isRunning = false;
    }

    bool isRunning() const { return m_isRunning; }

    /// The progress of the work that is under way.
    uint64_t done() const { return m_isRunning ? m_progress->done.load() : 0; }

    /// The same as a share, for work that knows its total.
    double share() const {
        return done() == 0 ? 0 : static_cast<double>(done()) / static_cast<double>(m_progress->total);
    }

private:
    LatestRequest m_request;
    std::stop_source m_stop;
    std::shared_ptr<Progress> m_progress;
    bool m_isRunning = false;
};

} // namespace ws
