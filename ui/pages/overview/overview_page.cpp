#include "ui/pages/overview/overview_page.h"

#include "core/analysis/pending.h"
#include "ui/charts/grid_choice.h"
#include "ui/charts/save_picture.h"
#include "ui/style/plain_text.h"

namespace ws {
namespace {

struct Figure {
    const char* title;
    QString (*valueOf)(const Snapshot&);
};

QString formatOf(const Snapshot& snapshot) {
    const Model& model = *snapshot.model;
    return model.format == Format::Gguf ? msg("GGUF v%1", model.ggufVersion) : formatTitle(model.format);
}

/// The errors and warnings that the Audit tab's icon stands for.
QString problemCount(const AuditRun& run) {
    if (!run.settledVerdict())
        return run.isStopped() || run.isWaiting() || !run.failure().isEmpty() ? msg("Not checked") : msg("Checking…");
    const auto count = std::ranges::count_if(run.shown()->audit.findings, [](const Finding& finding) {
        return finding.severity != Finding::Severity::Info;
    });
    return count == 0 ? msg("None") : formatCount(count);
}

std::vector<Message> problemsIn(const Model& model) {
    constexpr std::array kinds{Message::Kind::Note, Message::Kind::Warning, Message::Kind::Error, Message::Kind::Error};
    std::vector<Message> messages;
    messages.reserve(model.problems.size());
    for (const Problem& problem : model.problems)
        messages.push_back({kinds[static_cast<size_t>(problem.severity)], problem.text});
    return messages;
}

/// Of the notes, only those about the files.
std::vector<Message> problemsIn(const Audit& audit) {
    constexpr std::array kinds{Message::Kind::Note, Message::Kind::Warning, Message::Kind::Error};
    std::vector<Message> messages;
    for (const Finding& finding : audit.findings) {
        if (finding.severity != Finding::Severity::Info || std::string_view(finding.rule) == "files")
            messages.push_back({kinds[static_cast<size_t>(finding.severity)], audit.describe(finding)});
    }
    return messages;
}

constexpr auto figures = std::to_array<Figure>({
    {"Architecture",
     [](const Snapshot& s) {
         return s.inventory.facts.architecture.empty() ? QString("—") : displayText(s.inventory.facts.architecture);
     }},
    {"Parameters", [](const Snapshot& s) { return formatParameters(s.inventory.total.parameters); }},
    {"Size", [](const Snapshot& s) { return s.sizes.text(); }},
    {"Bits per weight",
     [](const Snapshot& s) {
         return s.inventory.total.parameters == 0 ? QString("—")
                                                  : QString::number(s.inventory.total.bitsPerWeight(), 'f', 2);
     }},
    {"Tensors", [](const Snapshot& s) { return formatCount(s.inventory.total.tensors); }},
    {"Format", formatOf},
    {"Shards", [](const Snapshot& s) { return formatCount(s.model->shards.size()); }},
    {"Problems", [](const Snapshot&) { return QString(); }},
});

constexpr std::array<Figure, figures.size()> adapterFigures{{
    {"Method", [](const Snapshot& s) { return s.model->adapter->method; }},
    {"Rank", [](const Snapshot& s) { return s.adapter.rankText(); }},
    {"Scale", [](const Snapshot& s) { return s.adapter.scaleText(); }},
    {"Parameters", [](const Snapshot& s) { return formatParameters(s.adapter.parameters); }},
    {"Size", [](const Snapshot& s) { return s.sizes.text(); }},
    {"Targets", [](const Snapshot& s) { return formatCount(s.inventory.total.tensors); }},
    {"Style", [](const Snapshot& s) { return s.model->adapter->styleName(); }},
    figures.back(),
}};

} // namespace

OverviewPage::OverviewPage() : m_hint(wrappingLabel({}, LabelStyle::Muted)) {
    m_title->setFont(scaledFont(1.55, QFont::DemiBold));
    m_problemsCard->body->addWidget(m_problems);
    QPushButton* toAudit = linkButton(tr("Go to the audit"));
    toAudit->setObjectName("goToAudit");
    connect(toAudit, &QPushButton::clicked, this, &OverviewPage::auditWanted);
    m_problemsCard->header->addWidget(toAudit);
    connect(m_adapterCard, &AdapterCard::tensorsPicked, this, &OverviewPage::tensorsPicked);
    fillDiagramCard();
    fillChartCard();
    fillGridCard();

    auto* heading = new QVBoxLayout;
    heading->setSpacing(0);
    heading->addWidget(m_title);
    heading->addWidget(m_path);

    auto* content = new QWidget;
    auto* rows = new QVBoxLayout(content);
    rows->setContentsMargins(20, 14, 20, 14);
    rows->setSpacing(12);
    rows->addLayout(heading);
    for (QWidget* part : std::initializer_list<QWidget*>{makeFigures(), m_diagramCard, m_problemsCard, m_adapterCard,
                                                         m_chartCard, m_gridCard, m_hint})
        rows->addWidget(part);
    rows->addStretch();

    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(scrolling(content));
}

QWidget* OverviewPage::makeFigures() {
    auto* card = new QFrame;
    card->setObjectName("card");
    auto* columns = new QGridLayout(card);
    columns->setContentsMargins(16, 10, 16, 10);
    columns->setHorizontalSpacing(14);
    columns->setVerticalSpacing(0);
    for (const Figure& figure : figures) {
        const int column = static_cast<int>(m_figures.size());
        m_figures.push_back(new ElidedLabel(Ink::Text));
        m_figures.back()->setFont(scaledFont(1.25, QFont::DemiBold));
        m_figureTitles.push_back(plainLabel(msg(figure.title), LabelStyle::Muted));
        columns->addWidget(m_figureTitles.back(), 0, column);
        columns->addWidget(m_figures.back(), 1, column);
    }
    m_problemCount = m_figures.back();
    m_problemCount->setObjectName("problemCount");
    return card;
}

void OverviewPage::fillDiagramCard() {
    connect(m_diagram, &DiagramView::picked, this, [this](const std::vector<size_t>& tensors) {
        const std::shared_ptr<const ShownAudit> shown = auditOfSnapshot();
        if (const QString path = shown ? shown->projectorPathOf(tensors) : QString(); !path.isEmpty())
            Q_EMIT auditedTensorsPicked(m_document, shown->namesOf(tensors), path);
        else
            Q_EMIT tensorsPicked(tensors);
    });
    m_diagramCard->header->addWidget(savePictureButton(m_diagram, "diagram"));
    m_diagramCard->body->setSpacing(0);
    m_diagramCard->body->addWidget(m_diagram);
}

void OverviewPage::fillChartCard() {
    auto* measure = new QComboBox;
    measure->setAccessibleName(tr("What the bars measure"));
    measure->addItems({tr("By size"), tr("By parameters"), tr("By count")});
    connect(measure, &QComboBox::currentIndexChanged, this,
            [this](int index) { m_chart->setMeasure(static_cast<FamilyChart::Measure>(index)); });
    connect(m_chart, &FamilyChart::picked, this, &OverviewPage::familyPicked);
    m_chartCard->header->addWidget(measure);
    m_chartCard->header->addWidget(savePictureButton(m_chart, "types-per-family"));
    m_chartCard->body->addWidget(m_chart);
    m_chartCard->body->setContentsMargins(16, 12, 16, 4);
}

void OverviewPage::fillGridCard() {
    m_gridChoice->setAccessibleName(tr("Which layers to show"));
    m_gridChoice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_gridChoice, &QComboBox::currentIndexChanged, this,
            [this](int index) { m_grid->setGrid(snapshot(), index); });
    connect(m_grid, &LayerGridView::picked, this, &OverviewPage::tensorsPicked);
    m_gridCard->header->addWidget(m_gridChoice);
    m_gridCard->header->addWidget(savePictureButton(m_grid, "layer-grid"));
    m_gridCard->body->addWidget(m_grid);
}

void OverviewPage::setDocument(Document* document) {
    if (std::exchange(m_document, document) != document) {
        disconnect(m_auditLink);
        // Queued, since the audit hears of a change before this page has the new snapshot.
        if (document)
            m_auditLink =
                connect(&document->audit(), &AuditRun::changed, this, &OverviewPage::followAudit, Qt::QueuedConnection);
    }
    setSnapshot(document ? document->snapshot() : nullptr);
}

void OverviewPage::showEvent(QShowEvent* event) {
    Page::showEvent(event);
    followAudit();
}

std::shared_ptr<const ShownAudit> OverviewPage::auditOfSnapshot() const {
    return m_document && m_document->snapshot() == snapshot() &&
                   !(m_document->comparison().isAsOnDisk() && m_document->hasUnsavedChanges())
               ? m_document->audit().shown()
               : nullptr;
}

void OverviewPage::followAudit() {
    if (!isVisible() || !m_document || !snapshot())
        return;
    const std::shared_ptr<const ShownAudit> shown = auditOfSnapshot();
    const diagram::DiagramPtr& drawn = shown ? shown->diagram : snapshot()->diagram;
    m_diagram->setDiagrams({drawn});
    m_diagramCard->setVisible(!drawn->blocks.empty() && !snapshot()->model->adapter);
    showProblems();
}

void OverviewPage::showProblems() {
    const AuditRun& run = m_document->audit();
    std::vector<Message> messages = run.shown() ? problemsIn(run.shown()->audit) : problemsIn(*snapshot()->model);
    if (run.shown() && !auditOfSnapshot())
        messages.insert(messages.begin(),
                        {Message::Kind::Note, tr("The audit is of the files on disk, without the pending changes.")});
    m_problemCount->setText(problemCount(run));
    m_problemsCard->setVisible(!messages.empty());
    m_problems->setMessages(std::move(messages));
}

void OverviewPage::refresh() {
    const Model& model = *snapshot()->model;
    const Inventory& inventory = snapshot()->inventory;
    const std::string_view ownName = model.metadata().string("general.name");
    m_title->setText(displayText(ownName.empty() ? model.name.toStdString() : std::string(ownName.substr(0, 300))));
    m_path->setText(hasPendingChanges(model) ? tr("%1 with pending changes").arg(displayPath(model.path))
                                             : displayPath(model.path));
    setPictureTitle(*this, hasPendingChanges(model) ? labelWithChanges(model) : QString());
    for (size_t index = 0; index < figures.size(); ++index) {
        const Figure& figure = (model.adapter ? adapterFigures : figures)[index];
        m_figureTitles[index]->setText(msg(figure.title));
        m_figures[index]->setText(figure.valueOf(*snapshot()));
    }
    m_adapterCard->setSnapshot(snapshot());
    followAudit();

    m_chartCard->setVisible(!model.tensors.empty() && !model.adapter);
    m_chart->setSnapshot(snapshot());

    fillGridChoice(*m_gridChoice, inventory.grids);
    m_gridCard->setVisible(!inventory.grids.empty() && !model.adapter);
    if (!inventory.grids.empty())
        m_grid->setGrid(snapshot(), m_gridChoice->currentIndex());

    m_hint->setText(model.tensors.empty() ? tr("This file holds no tensors. Its keys are on the Metadata page.")
                    : snapshot()->isVoice
                        ? tr("To cast this, drag it from the sidebar onto a model.")
                        : tr("Click a block, a bar or a cell to list its tensors. Drop a voice here to cast it."));
}

} // namespace ws
