#pragma once

#include "core/base/job.h"
#include "ui/document/background.h"
#include "ui/widgets/controls.h"

#include <QElapsedTimer>
#include <QTimer>

namespace ws {

/// Runs long work that the user has asked for, and shows its stage, its time left and a Stop button meanwhile. Starting
/// again, or going away, stops what is under way.
class StageLine : public QWidget {
    Q_OBJECT

public:
    StageLine();
    ~StageLine() override { m_stop.request_stop(); }

    /// `work` takes the Job. After Stop, `deliver` gets a Cancelled error, once the work has cleaned up.
    template <typename Work, typename Deliver>
    void start(const Work& work, const Deliver& deliver) {
        m_request.start([work, job = begin()] { return work(job); },
                        [this, deliver](const auto& result) {
                            end();
                            deliver(result);
                        });
    }

    /// Stops the work, and drops its result.
    void abandon();
    bool isRunning() const { return m_timer.isActive(); }

private:
    Job begin();
    void end();
    void showProgress();

    ElidedLabel* m_text = new ElidedLabel(Ink::Text);
    ShareBar* m_bar = new ShareBar(tr("Progress"));
    QPushButton* m_stopButton = new QPushButton(tr("Stop"));
    QTimer m_timer;
    QElapsedTimer m_clock;
    std::stop_source m_stop;
    std::shared_ptr<Progress> m_progress;
    LatestRequest m_request;
};

} // namespace ws
