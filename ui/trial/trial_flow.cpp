#include "ui/trial/trial_flow.h"

namespace ws {

TrialFlow::TrialFlow(QWidget& window, Banner& notice)
    : QObject(&window), m_window(window), m_button(notice.addButton(tr("Try it"))) {
    m_button->setObjectName("tryIt");
    m_button->setToolTip(tr("Run the original and the result on the same prompt"));
    m_button->hide();
    connect(m_button, &QPushButton::clicked, this, &TrialFlow::start);
}

void TrialFlow::noteExport(const ModelPtr& original, const ExportPlan& plan) {
    m_models.reset();
    if (original && !runCommand(plan).isEmpty())
        m_models = TrialModels::of(*original, plan);
    m_button->setVisible(isOffered());
}

void TrialFlow::start() {
    if (!m_models)
        return;
    if (m_dialog)
        m_dialog->reject();
    m_dialog = new TrialDialog(m_window, *m_models, m_request);
    connect(m_dialog, &TrialDialog::requested, this,
            [this, canChat = m_models->hasChatTemplate](const TrialRequest& request) {
                const bool isChat = canChat ? request.isChat : m_request.isChat;
                m_request = request;
                m_request.isChat = isChat;
            });
    m_dialog->present();
    m_dialog->run();
}

} // namespace ws
