#pragma once

#include "core/analysis/tiles.h"
#include "ui/document/latest_job.h"
#include "ui/widgets/controls.h"

#include <QTimer>

namespace ws {

/// Says whether a picture comes from a sample or from every value, and can run the analysis that makes both.
class RefinementLine : public ElidedLabel {
    Q_OBJECT

public:
    RefinementLine();

    /// Delivers `work(extent, job)` for a sample and then, unless that was all, for the `values` of the whole.
    template <typename Work, typename Deliver>
    void refine(const Sources& sources, uint64_t values, const Work& work, const Deliver& deliver,
                Extent extent = Extent::Sample) {
        if (extent == Extent::Sample)
            showReading();
        else
            showSample([this, values] { return static_cast<double>(m_job.done()) / static_cast<double>(values); });
        m_job.start(
            sources, extent == Extent::Sample ? Job::Priority::Interactive : Job::Priority::Background,
            [work, extent](const Job& job) { return work(extent, job); },
            [=, this](const auto& result) {
                if (!result)
                    cancel();
                else if (result->isSample)
                    refine(sources, values, work, deliver, Extent::Whole);
                else
                    showExact(values);
                deliver(result);
            });
    }

    /// Stops the analysis and says nothing.
    void cancel();

    void showReading();

    /// `progress` gives the share of the exact result that is done. `text` has a place for it in percent.
    void showSample(std::function<double()> progress, const QString& text = {});
    void showExact(uint64_t values);

private:
    void showProgress();

    LatestJob m_job;
    QTimer m_timer;
    std::function<double()> m_progress;
    QString m_progressText;
};

} // namespace ws
