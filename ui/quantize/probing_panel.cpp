#include "ui/quantize/probing_panel.h"

#include "ui/document/settings.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/llama_settings_dialog.h"
#include "ui/widgets/prompts.h"

namespace ws {

ProbingPanel::ProbingPanel() {
    m_quick->setObjectName("probeQuickly");
    m_thorough->setObjectName("probeThoroughly");
    m_quick->setToolTip(tr("Probes each role, and each layer in two parts"));
    m_thorough->setToolTip(tr("Also probes every matrix by itself"));
    connect(m_quick, &QPushButton::clicked, this, [this] { probe(Depth::Quick); });
    connect(m_thorough, &QPushButton::clicked, this, [this] { probe(Depth::Thorough); });
    connect(m_text, &TextChoice::changed, this, &ProbingPanel::load);
    connect(m_chooseLlama, &QPushButton::clicked, this, [this] {
        auto* dialog = new LlamaSettingsDialog(window());
        connect(dialog, &QDialog::accepted, this, &ProbingPanel::estimate);
        runDialog(dialog);
    });
    auto* buttons = new QHBoxLayout;
    buttons->setSpacing(8);
    for (QPushButton* button : {m_quick, m_thorough}) {
        button->setAutoDefault(false);
        buttons->addWidget(button);
    }
    buttons->addWidget(plainLabel(tr("on"), LabelStyle::Muted));
    buttons->addWidget(m_text);
    buttons->addStretch();
    buttons->addWidget(m_chooseLlama);

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(28, 24, 28, 12);
    rows->setSpacing(14);
    rows->addWidget(plainLabel(tr("Find out where bits matter most"), LabelStyle::Title));
    rows->addWidget(
        wrappingLabel(tr("Some matrices suffer far more from rounding than others. To find them, Weightsmith "
                         "disturbs a few at a time and runs the model in llama.cpp. Without an importance "
                         "matrix, it makes one first.")));
    rows->addWidget(
        wrappingLabel(tr("This is done once for a model. Every size is instant afterwards, and if you stop, it "
                         "goes on from there next time."),
                      LabelStyle::Muted));
    rows->addLayout(buttons);
    rows->addWidget(m_stage);
    rows->addWidget(m_messages);
    rows->addStretch();
    showOffer();
}

void ProbingPanel::follow(const ModelPtr& model, const std::shared_ptr<const ImportanceMatrix>& importance) {
    const bool isSame = m_model && importance == m_importance;
    m_model = model;
    m_importance = importance;
    if (!isSame)
        load();
}

ProbesPtr ProbingPanel::probesFor(const std::shared_ptr<const ImportanceMatrix>& importance) const {
    return !m_isOffering && m_probes && m_probes->depth() && importance == m_importance ? m_probes : nullptr;
}

void ProbingPanel::offerMore() {
    m_isOffering = true;
    estimate();
    Q_EMIT changed();
}

void ProbingPanel::stop() {
    m_stage->abandon();
    m_model = nullptr;
}

void ProbingPanel::load() {
    m_probes = nullptr;
    m_times.reset();
    m_isOffering = false;
    if (!m_model)
        return;
    m_stage->start(
        [model = m_model, setting = setting()](const Job& job) -> ProbesPtr {
            const JobScope scope(job);
            if (const QString refusal = whyNotFittable(*model); !refusal.isEmpty())
                throw Error(refusal);
            return std::make_shared<Probes>(ProbeFile(*model, setting).probes());
        },
        [this](const Result<ProbesPtr>& probes) {
            take(probes);
            if (probes && !(*probes)->depth())
                estimate();
        });
    showOffer();
}

void ProbingPanel::estimate() {
    if (!m_model)
        return;
    m_stage->start(
        [model = m_model, setting = setting(), llama = LlamaChoice{settings::llamaProgram()}](const Job& job) {
            return estimateProbing(*model, ProbeFile(*model, setting), llama, job);
        },
        [this](const Result<ProbingTimes>& times) {
            m_times = times ? std::optional(*times) : std::nullopt;
            showOffer(times || times.error().kind() == Error::Kind::Cancelled ? QString() : times.error().message());
        });
    showOffer();
}

void ProbingPanel::probe(Depth depth) {
    m_stage->start(
        [model = m_model, setting = setting(), depth,
         llama = LlamaChoice{settings::llamaProgram()}](const Job& job) -> ProbesPtr {
            ProbeFile file(*model, setting);
            completeProbes(*model, file, depth, llama, job);
            return std::make_shared<Probes>(file.probes());
        },
        [this](const Result<ProbesPtr>& probes) {
            // What is left takes less time now.
            if (!probes && probes.error().kind() == Error::Kind::Cancelled)
                estimate();
            else
                take(probes);
        });
    showOffer();
}

void ProbingPanel::take(const Result<ProbesPtr>& probes) {
    if (probes) {
        m_probes = *probes;
        m_isOffering = false;
    }
    showOffer(probes ? QString() : probes.error().message());
    Q_EMIT changed();
}

void ProbingPanel::showOffer(const QString& failure) {
    const auto word = [this](const QString& name, double ProbingTimes::* seconds, Depth depth) {
        if (m_probes && m_probes->depth() >= depth)
            return tr("%1: done").arg(name);
        return m_times ? tr("%1: about %2").arg(name, formatDuration((*m_times).*seconds)) : name;
    };
    m_quick->setText(word(tr("Quick"), &ProbingTimes::quick, Depth::Quick));
    m_thorough->setText(word(tr("Thorough"), &ProbingTimes::thorough, Depth::Thorough));
    for (QPushButton* button : {m_quick, m_thorough})
        button->setEnabled(m_model && m_probes && !m_stage->isRunning());
    for (QWidget* choice : std::initializer_list<QWidget*>{m_text, m_chooseLlama})
        choice->setEnabled(!m_stage->isRunning());
    m_messages->setMessages(failure.isEmpty() ? std::vector<Message>()
                                              : std::vector<Message>{{Message::Kind::Error, failure}});
}

} // namespace ws
