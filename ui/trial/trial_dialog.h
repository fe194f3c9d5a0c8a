#pragma once

#include "core/runner/run_llama.h"
#include "core/runner/trial_models.h"
#include "ui/dialogs/tool_window.h"
#include "ui/trial/trial_form.h"
#include "ui/trial/trial_pane.h"
#include "ui/widgets/banner.h"

#include <QCoroTask>
#include <QPointer>

namespace ws {

/// Runs the original and the result of an export in the user's llama.cpp, and shows their texts side by side.
///
/// They run one after the other. Two at once could need more memory than there is, and would only share the cores.
class TrialDialog : public ToolWindow {
    Q_OBJECT

public:
    TrialDialog(QWidget& window, TrialModels models, const TrialRequest& request);
    ~TrialDialog() override;

    QCoro::Task<> run();
    void done(int result) override;
    void setOffersMeasuring(bool isOffered) { m_measure->setVisible(isOffered); }

Q_SIGNALS:
    void requested(const TrialRequest& request);
    void measurementWanted();

private:
    QLayout* makeButtons();
    QCoro::Task<> runModel(TrialModel model, TrialPane* pane, QString program, TrialRequest request);
    QCoro::Task<> chooseLlama();
    void explainMissingLlama(const Error& error);
    void showOutput(TrialPane& pane, const TrialText& text);
    void stop();
    void setRunning(bool isRunning);
    void updateButtons();

    TrialModels m_models;
    TrialForm* m_form;
    TrialPane* m_original;
    TrialPane* m_result;
    Banner* m_missing = new Banner;
    ElidedLabel* m_verdict = new ElidedLabel(Ink::Text);
    QPushButton* m_measure =
        linkButton(tr("Rounding alone can change a text. &Measure how far the result is from the original"));
    QPushButton* m_choose = new QPushButton(tr("Ch&oose llama.cpp…"));
    QPushButton* m_stop = new QPushButton(tr("&Stop"));
    QPushButton* m_run = primaryButton(tr("&Run"));
    std::stop_source m_stopper;
    bool m_isRunning = false;
};

} // namespace ws
