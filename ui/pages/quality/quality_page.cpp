#include "ui/pages/quality/quality_page.h"

#include "core/analysis/pending.h"
#include "core/edit/history.h"
#include "core/fit/preset_trials.h"
#include "core/runner/runnable.h"
#include "ui/document/settings.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/llama_settings_dialog.h"
#include "ui/widgets/prompts.h"

namespace ws {
namespace {

/// Whether something was cast onto the model that the reference lacks.
bool carriesVoice(const Model& model, const Model& reference) {
    return std::ranges::any_of(std::array{"cast", "fuse"}, [&](const char* operation) {
        return sourceInHistory(model, operation) != sourceInHistory(reference, operation);
    });
}

} // namespace

QualityPage::QualityPage() {
    m_stack->addWidget(makeInvitation());
    m_stack->addWidget(m_report);
    m_messages->setObjectName("qualityMessages");
    m_chooseLlama->setObjectName("chooseLlamaForQuality");
    connect(m_chooseLlama, &QPushButton::clicked, this, [this] { runDialog(new LlamaSettingsDialog(window())); });
    connect(m_report, &QualityReport::presetsWanted, this, &QualityPage::measurePresets);
    auto* content = new QWidget;
    auto* rows = new QVBoxLayout(content);
    rows->setContentsMargins(16, 6, 12, 10);
    rows->setSpacing(6);
    rows->addLayout(makeHeader());
    rows->addWidget(m_stage);
    rows->addWidget(m_messages);
    rows->addWidget(m_chooseLlama, 0, Qt::AlignLeft);
    rows->addWidget(m_stack, 1);
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(scrolling(content));
}

QLayout* QualityPage::makeHeader() {
    m_reference = menuButton({}, [this](QMenu& menu) { Q_EMIT referencesWanted(menu); });
    m_reference->setObjectName("qualityReference");
    m_reference->setAccessibleDescription(tr("The reference"));
    m_tokens->setObjectName("qualityTokens");
    m_tokens->setAccessibleName(tr("How many tokens to score"));
    m_tokens->setToolTip(
        tr("Four times as many take four times as long, and halve the error. The built-in text has about 5,000."));
    for (const int tokens : {1024, 2048, 4096, 16384, 65536})
        m_tokens->addItem(msg("%1 tokens", tokens), tokens);
    m_tokens->setCurrentIndex(m_tokens->findData(static_cast<int>(QualityRequest::usualTokens)));
    m_measure->setObjectName("measureQuality");
    connect(m_measure, &QPushButton::clicked, this, &QualityPage::measure);

    auto* columns = new QHBoxLayout;
    columns->setSpacing(8);
    columns->addWidget(m_title);
    columns->addWidget(plainLabel(tr("against"), LabelStyle::Muted));
    columns->addWidget(m_reference);
    columns->addStretch();
    columns->addWidget(m_text);
    columns->addWidget(m_tokens);
    columns->addWidget(m_measure);
    return columns;
}

QWidget* QualityPage::makeInvitation() {
    m_invitation = wrappingLabel({}, LabelStyle::Muted);
    m_invitation->setObjectName("qualityInvitation");
    m_invitation->setAlignment(Qt::AlignHCenter | Qt::AlignTop);
    m_invitation->setFixedSize(60 * fontMetrics().horizontalAdvance('0'), 8 * fontMetrics().lineSpacing());
    auto* invitation = new QWidget;
    auto* rows = new QVBoxLayout(invitation);
    rows->setSpacing(12);
    rows->addStretch(2);
    for (QWidget* part :
         std::initializer_list<QWidget*>{new IconView(icon("compare", Ink::Muted), 44),
                                         plainLabel(tr("Measure what has changed"), LabelStyle::Title), m_invitation})
        rows->addWidget(part, 0, Qt::AlignHCenter);
    rows->addStretch(3);
    return invitation;
}

void QualityPage::setDocument(Document* document) {
    if (m_document != document) {
        if (m_document)
            m_document->comparison().disconnect(this);
        m_document = document;
        m_failure.clear();
        if (document)
            connect(&document->comparison(), &Comparison::restarted, this, &QualityPage::refresh);
    }
    refresh();
}

void QualityPage::showEvent(QShowEvent* /*event*/) {
    refresh();
}

QualityPage::Sides QualityPage::sides() const {
    const Comparison& comparison = m_document->comparison();
    const auto contenderOf = [](const ModelPtr& model) { return model ? Contender::of(model) : Contender(); };
    return {contenderOf(comparison.model() ? comparison.model() : m_document->snapshot()->model),
            contenderOf(comparison.reference())};
}

QString QualityPage::whyNotMeasurable() const {
    const auto [model, reference] = sides();
    if (QString reason = whyNotRunnable(*model.model); !reason.isEmpty())
        return reason;
    if (!reference.model)
        return tr("Weightsmith runs two models on a text in llama.cpp, and shows how far their predictions are apart. "
                  "Choose the reference above: the unquantized model, or the one without the voice.");
    const QString stale = m_document->comparison().whyStale();
    return stale.isEmpty() ? whyNotRunnable(*reference.model) : stale;
}

void QualityPage::refresh() {
    if (!m_document || !isVisible())
        return;
    const auto [model, reference] = sides();
    const QString refusal = whyNotMeasurable();
    const ModelKey referenceKey = reference.model ? ModelKey(reference.model) : ModelKey();
    m_shown = refusal.isEmpty() ? m_results.find(ModelKey(model.model), referenceKey) : nullptr;
    m_title->setText(model.label);
    m_reference->setText(
        withoutMnemonic(fontMetrics().elidedText(reference.model ? reference.label : tr("Choose a reference"),
                                                 Qt::ElideMiddle, 30 * fontMetrics().averageCharWidth())));
    m_measure->setEnabled(refusal.isEmpty() && !m_stage->isRunning());
    m_report->setOffersPresets(!m_stage->isRunning());
    m_invitation->setText(!refusal.isEmpty() ? refusal
                                             : msg("Measure runs %1 and %2 on a text in llama.cpp, and shows how far "
                                                   "their predictions are apart, token by token.",
                                                   model.label, reference.label));
    std::vector<Message> messages;
    if (!m_failure.isEmpty())
        messages.push_back({Message::Kind::Error, m_failure});
    for (const QString& notice : m_shown ? m_shown->notices : QStringList())
        messages.push_back({Message::Kind::Note, notice});
    m_messages->setMessages(messages);
    m_messages->setVisible(!messages.empty());
    m_chooseLlama->setVisible(m_failure.contains("llama"));
    m_stack->setCurrentIndex(m_shown ? 1 : 0);
    if (m_shown)
        m_report->present(m_shown, m_results.beside(*m_shown, referenceKey),
                          m_results.hasEveryPreset(*m_shown, referenceKey),
                          carriesVoice(*model.model, *reference.model));
}

QualityRequest QualityPage::request() const {
    return {{settings::llamaProgram()}, m_text->path(), m_tokens->currentData().toULongLong()};
}

std::function<void(QualityPtr)> QualityPage::deliveryFor(const ModelKey& model, const ModelKey& reference) {
    return [self = QPointer(this), model, reference](const QualityPtr& quality) {
        QMetaObject::invokeMethod(qApp, [self, model, reference, quality] {
            if (!self)
                return;
            self->m_results.add(model, reference, quality);
            self->refresh();
        });
    };
}

void QualityPage::measureIfNew() {
    refresh();
    if (!m_shown && m_measure->isEnabled())
        measure();
}

void QualityPage::measure() {
    const Sides both = sides();
    m_stage->start(
        [both, asked = request(), deliver = deliveryFor(ModelKey(both.model.model), ModelKey(both.reference.model))](
            const Job& job) { measureQuality({both.model}, both.reference, asked, job, deliver); },
        std::bind_front(&QualityPage::finish, this));
    m_failure.clear();
    refresh();
}

void QualityPage::measurePresets() {
    const Contender reference = sides().reference;
    const ModelKey key(reference.model);
    QualityRequest asked = m_shown->request;
    asked.llama = request().llama;
    m_stage->start([reference, asked, most = m_shown->bytes, deliver = deliveryFor({}, key)](
                       const Job& job) { ws::measurePresets(reference, most, asked, job, deliver); },
                   [this, key, shown = m_shown](const Result<void>& outcome) {
                       if (outcome)
                           m_results.notePresetsMeasured(key, shown);
                       finish(outcome);
                   });
    m_failure.clear();
    refresh();
}

void QualityPage::finish(const Result<void>& outcome) {
    if (!outcome && outcome.error().kind() != Error::Kind::Cancelled)
        m_failure = outcome.error().message();
    refresh();
}

} // namespace ws
