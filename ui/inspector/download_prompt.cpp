#include "ui/inspector/download_prompt.h"

#include "core/analysis/value_stats.h"
#include "ui/style/plain_text.h"

#include <QVBoxLayout>

namespace ws {

DownloadPrompt::DownloadPrompt() : m_text(wrappingLabel()) {
    m_text->setAlignment(Qt::AlignCenter);
    m_button->setObjectName("download");
    connect(m_button, &QPushButton::clicked, this, [this] {
        if (m_job.isRunning())
            showOffer(tr("The download is stopped. It will go on from there."));
        else
            start();
    });
    m_timer.setInterval(100);
    connect(&m_timer, &QTimer::timeout, this, &DownloadPrompt::showProgress);

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(32, 12, 32, 12);
    rows->setSpacing(14);
    rows->addStretch(2);
    rows->addWidget(m_text);
    rows->addWidget(m_bar);
    rows->addWidget(m_button, 0, Qt::AlignHCenter);
    rows->addStretch(3);
    hide();
}

void DownloadPrompt::offer(const ModelPtr& model, size_t position) {
    m_model = model;
    m_tensor = model->tensors[position];
    showOffer(tr("Its values are on the server. Download them to see them; they are kept while the model is open."));
    show();
}

void DownloadPrompt::withdraw() {
    m_job.cancel();
    m_timer.stop();
    m_model.reset();
    m_tensor.reset();
    hide();
}

void DownloadPrompt::showOffer(const QString& text) {
    m_job.cancel();
    m_timer.stop();
    m_bar->hide();
    m_text->setText(text);
    m_button->setText(tr("&Download %1").arg(formatBytes(m_tensor->storedSize())));
}

void DownloadPrompt::start() {
    m_job.start(
        {m_model}, Job::Priority::Background,
        [data = m_tensor->data](Job job) {
            job.mayDownload = true;
            job.progress->total = data.elements();
            // Reading the values brings whatever they are made of.
            return measureValues(data, Extent::Whole, job).isSample;
        },
        [this](const Result<bool>& outcome) {
            if (outcome)
                Q_EMIT downloaded();
            else
                showOffer(outcome.error().message());
        });
    m_button->setText(tr("&Stop"));
    m_bar->show();
    m_timer.start();
    showProgress();
}

void DownloadPrompt::showProgress() {
    const auto percent = static_cast<int>(100 * m_job.share());
    m_bar->setShare(m_job.share());
    m_text->setText(msg("Downloading %1: %2%", formatBytes(m_tensor->storedSize()), percent));
}

} // namespace ws
