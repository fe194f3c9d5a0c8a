#include "ui/widgets/stage_line.h"

namespace ws {

StageLine::StageLine() {
    m_text->setObjectName("stage");
    m_stopButton->setObjectName("stopWork");
    m_stopButton->setAutoDefault(false);
    m_bar->setFixedWidth(160);
    auto* columns = new QHBoxLayout(this);
    columns->setContentsMargins({});
    columns->setSpacing(12);
    columns->addWidget(m_bar);
    columns->addWidget(m_text, 1);
    columns->addWidget(m_stopButton);
    m_timer.setInterval(250);
    connect(&m_timer, &QTimer::timeout, this, &StageLine::showProgress);
    connect(m_stopButton, &QPushButton::clicked, this, [this] { m_stop.request_stop(); });
    hide();
}

Job StageLine::begin() {
    m_stop.request_stop();
    m_stop = {};
    m_progress = std::make_shared<Progress>();
    m_clock.start();
    m_timer.start();
    showProgress();
    show();
    return {.stop = m_stop.get_token(), .progress = m_progress, .mayDownload = true};
}

void StageLine::end() {
    m_timer.stop();
    hide();
}

void StageLine::abandon() {
    m_stop.request_stop();
    m_request.abandon();
    end();
}

void StageLine::showProgress() {
    m_text->setText(describeStage(*m_progress, static_cast<double>(m_clock.elapsed()) / 1000));
    m_bar->setShare(m_progress->share());
}

} // namespace ws
