#include "ui/export/export_progress.h"

#include "ui/style/plain_text.h"

#include <cmath>

namespace ws {
ExportProgress::ExportProgress() : m_figures(plainLabel({}, LabelStyle::Muted)) {
    m_name->setMaximumWidth(320);
    m_bar->setFixedWidth(160);
    m_figures->setMinimumWidth(fontMetrics().horizontalAdvance("100% · 1.00 GiB/s · 00 min left"));
    QPushButton* cancel = linkButton(tr("Cancel"));
    cancel->setObjectName("cancelExport");
    connect(cancel, &QPushButton::clicked, this, &ExportProgress::cancelRequested);

    auto* columns = new QHBoxLayout(this);
    columns->setContentsMargins({});
    columns->setSpacing(10);
    for (QWidget* part : std::initializer_list<QWidget*>{m_name, m_bar, m_figures, cancel})
        columns->addWidget(part);
    m_pollTimer.setInterval(100);
    connect(&m_pollTimer, &QTimer::timeout, this, &ExportProgress::poll);
    hide();
}

void ExportProgress::follow(const QString& activity, std::shared_ptr<const Progress> progress) {
    m_progress = std::move(progress);
    m_name->setText(activity);
    m_bar->setValue(0);
    m_figures->setText(tr("Starting…"));
    m_clock.start();
    m_pollTimer.start();
    show();
}

double ExportProgress::finish() {
    m_pollTimer.stop();
    hide();
    return static_cast<double>(m_clock.elapsed()) / 1000;
}

void ExportProgress::poll() {
    const auto done = static_cast<double>(m_progress->done);
    const auto total = static_cast<double>(m_progress->total);
    if (m_progress->secondsToWait > 0)
        m_figures->setText(describeWait(*m_progress));
    if (done == 0 || m_progress->secondsToWait > 0)
        return;
    const double rate = done / (static_cast<double>(m_clock.elapsed() + 1) / 1000);
    m_bar->setShare(done / total);
    m_figures->setText(done >= total
                           ? tr("Finishing…")
                           : msg("%1% · %2/s · %3 left", static_cast<int>(100 * done / total),
                                 formatBytes(static_cast<uint64_t>(rate)), formatDuration((total - done) / rate)));
}

} // namespace ws
