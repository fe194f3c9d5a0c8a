#include "ui/trial/trial_dialog.h"

#include "ui/document/settings.h"
#include "ui/widgets/llama_settings_dialog.h"
#include "ui/widgets/prompts.h"

namespace ws {

TrialDialog::TrialDialog(QWidget& window, TrialModels models, const TrialRequest& request)
    : ToolWindow(window, "trial", {124, 38}),
      m_models(std::move(models)),
      m_form(new TrialForm(request, m_models.hasChatTemplate)),
      m_original(new TrialPane("original", tr("Original"), m_models.original)),
      m_result(new TrialPane("result", tr("Result"), m_models.result)) {
    setWindowTitle(tr("Try it"));
    m_missing->setAccessibleName(tr("How to get llama.cpp"));
    m_verdict->setObjectName("verdict");
    m_measure->setObjectName("measureFromTrial");
    connect(m_measure, &QPushButton::clicked, this, [this] {
        reject();
        Q_EMIT measurementWanted();
    });
    connect(m_form, &TrialForm::promptChanged, this, &TrialDialog::updateButtons);

    auto* panes = new QHBoxLayout;
    panes->addWidget(m_original, 1);
    panes->addWidget(m_result, 1);
    auto* body = new QVBoxLayout;
    body->setContentsMargins(20, 16, 20, 16);
    body->setSpacing(14);
    body->addWidget(m_form);
    body->addLayout(panes, 1);
    body->addWidget(m_measure, 0, Qt::AlignLeft);
    body->addLayout(makeButtons());
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addWidget(m_missing);
    if (m_models.areNoise) {
        auto* noise = new Banner;
        noise->setAccessibleName(tr("About the samples"));
        rows->addWidget(noise);
        noise->present(Message::Kind::Note,
                       tr("This is a synthetic sample. Its weights are noise, so both texts are nonsense, as they "
                          "should be. For real text, fetch a small real model on the welcome page."));
    }
    rows->addLayout(body, 1);
    m_run->setDefault(true);
    m_form->setFocus();
}

TrialDialog::~TrialDialog() {
    stop();
}

QLayout* TrialDialog::makeButtons() {
    m_choose->setObjectName("chooseLlama");
    m_stop->setObjectName("stopTrial");
    m_run->setObjectName("runTrial");
    connect(m_choose, &QPushButton::clicked, this, [this] { chooseLlama(); });

    connect(m_stop, &QPushButton::clicked, this, &TrialDialog::stop);
    connect(m_run, &QPushButton::clicked, this, [this] { run(); });
    return buttonRow(*this, m_verdict, QDialogButtonBox::Close, {m_choose, m_stop, m_run});
}

QCoro::Task<> TrialDialog::run() {
    if (m_isRunning)
        co_return;
    const QPointer self(this);
    const TrialRequest request = m_form->request();
    Q_EMIT requested(request);
    setRunning(true);
    const auto finding = inBackground([chosen = settings::llamaProgram()] { return findLlama(chosen); });
    const Result<QString> program = co_await finding;
    if (!self)
        co_return;
    m_verdict->setText({});
    m_original->clear(m_models.original.whyAbsent);
    m_result->clear();
    if (!program) {
        explainMissingLlama(program.error());
        setRunning(false);
        co_return;
    }

    m_missing->hide();
    m_result->setStatus(tr("Waiting for the original"));
    auto original = runModel(m_models.original, m_original, *program, request);
    co_await original;
    if (!self)
        co_return;
    auto result = runModel(m_models.result, m_result, *program, request);
    co_await result;
    if (self)
        setRunning(false);
}

QCoro::Task<> TrialDialog::runModel(TrialModel model, TrialPane* pane, QString program, TrialRequest request) {
    const QPointer self(this);
    const auto checking = inBackground([model] { return model.whyNotRunnable(); });
    const Result<QString> checked = co_await checking;
    if (!self)
        co_return;
    const QString whyNot = checked ? *checked : checked.error().message();
    if (m_stopper.stop_requested() || !whyNot.isEmpty()) {
        pane->clear(whyNot);
        pane->setStatus(tr("Not run"));
        co_return;
    }

    pane->setStatus(tr("Loading…"));
    // The dialog may be gone, or the run over, by the time that a piece of text reaches the UI thread.
    const auto isOver = std::make_shared<bool>(false);
    const OutputListener show = [self, pane, isOver](const QByteArray& output) {
        QMetaObject::invokeMethod(qApp, [self, pane, isOver, output] {
            if (!self || *isOver)
                return;
            pane->setStatus(tr("Writing…"));
            self->showOutput(*pane, {generatedText(output)});
        });
    };
    const auto running = inBackground([program, path = model.path, request, job = Job{m_stopper.get_token()}, show] {
        return runLlama(program, path, request, job, show);
    });
    const Result<QByteArray> output = co_await running;
    *isOver = true;
    if (!self)
        co_return;
    if (output) {
        pane->setStatus(reachedEndOfText(*output) ? tr("Finished") : tr("Reached the length"));
        showOutput(*pane, {generatedText(*output), true});
    } else if (output.error().kind() == Error::Kind::Cancelled) {
        pane->setStatus(tr("Stopped"));
    } else {
        pane->showFailure(output.error().message());
    }
}

void TrialDialog::showOutput(TrialPane& pane, const TrialText& text) {
    pane.setText(text);
    const std::optional<qsizetype> parting = partingOf(m_original->text(), m_result->text());
    m_original->markParting(parting);
    m_result->markParting(parting);
    m_verdict->setText(describeParting(m_original->text(), m_result->text()));
}

void TrialDialog::explainMissingLlama(const Error& error) {
    m_missing->present(Message::Kind::Warning, tr("Trying a model needs llama.cpp. %1").arg(error.message()),
                       {howToGetLlama()});
}

QCoro::Task<> TrialDialog::chooseLlama() {
    const QPointer self(this);
    auto asking = runDialog(new LlamaSettingsDialog(this));
    const int answer = co_await asking;
    if (self && answer == QDialog::Accepted && m_run->isEnabled())
        run();
}

void TrialDialog::stop() {
    m_stopper.request_stop();
}

void TrialDialog::done(int result) {
    stop();
    ToolWindow::done(result);
}

void TrialDialog::setRunning(bool isRunning) {
    m_isRunning = isRunning;
    m_stopper = {};
    // The focus would move on from a disabled button to Close, which Enter then presses.
    if (qobject_cast<QPushButton*>(focusWidget()))
        m_form->setFocus();
    updateButtons();
}

void TrialDialog::updateButtons() {
    m_choose->setEnabled(!m_isRunning);
    m_stop->setEnabled(m_isRunning);
    // Without a prompt, llama.cpp would wait for one to be typed.
    m_run->setEnabled(!m_isRunning && !m_form->request().prompt.isEmpty());
}

} // namespace ws
