#include "ui/widgets/refinement_line.h"

namespace ws {

RefinementLine::RefinementLine() {
    m_timer.setInterval(100);
    connect(&m_timer, &QTimer::timeout, this, &RefinementLine::showProgress);
}

void RefinementLine::cancel() {
    m_job.cancel();
    m_timer.stop();
    setText({});
}

void RefinementLine::showReading() {
    m_timer.stop();
    setText(tr("Reading…"));
}

void RefinementLine::showSample(std::function<double()> progress, const QString& text) {
    m_progress = std::move(progress);
    m_progressText = text.isEmpty() ? tr("From a sample · refining, %1%") : text;
    m_timer.start();
    showProgress();
}

void RefinementLine::showProgress() {
    setText(m_progressText.arg(std::clamp(qFloor(100 * m_progress()), 0, 99)));
}

void RefinementLine::showExact(uint64_t values) {
    m_timer.stop();
    setText(values == 0 ? QString() : counted(values, "Exact · %1 value", "Exact · all %1 values"));
}

} // namespace ws
