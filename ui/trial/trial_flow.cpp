#include "ui/trial/trial_flow.h"

#include "core/export/running.h"
#include "core/samples/samples.h"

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
    m_isDialogOfLastExport = false;
    if (original && plan.model.format == Format::Gguf && !runCommand(plan).isEmpty()) {
        m_models = TrialModels::of(*original, plan);
        m_models->areNoise = isMadeOfNoise(plan.model);
    }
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
    connect(m_dialog, &TrialDialog::measurementWanted, this, &TrialFlow::measurementWanted);
    m_isDialogOfLastExport = true;
    setOffersMeasuring(m_offersMeasuring);
    m_dialog->present();
    m_dialog->run();
}

void TrialFlow::setOffersMeasuring(bool isOffered) {
    m_offersMeasuring = isOffered;
    if (m_dialog)
        m_dialog->setOffersMeasuring(isOffered && m_isDialogOfLastExport);
}

} // namespace ws
