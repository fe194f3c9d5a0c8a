#include "ui/pages/audit/audit_page.h"

#include "core/analysis/pending.h"
#include "core/audit/report.h"
#include "core/export/suggestions.h"
#include "ui/pages/audit/audit_panels.h"
#include "ui/pages/audit/repair_actions.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QMenu>
#include <QScrollBar>

namespace ws {
namespace {

/// Side by side, each family has a row of its own, with the towers first.
enum Row : uint8_t {
    VerdictRow,
    DiagramRow,
    FindingsRow,
    FirstFamilyRow,
    GridRow = FirstFamilyRow + 2 * familyCount,
    QuantConfigRow
};

/// Gives up the odd pixels, so that its columns are exactly equal and the diagrams in them are laid out alike.
class EqualColumns : public QGridLayout {
public:
    using QGridLayout::QGridLayout;

    void setGeometry(const QRect& rect) override {
        QGridLayout::setGeometry({rect.topLeft(), QSize(evenWidth(rect.width()), rect.height())});
    }
    int heightForWidth(int width) const override { return QGridLayout::heightForWidth(evenWidth(width)); }
    int minimumHeightForWidth(int width) const override { return QGridLayout::minimumHeightForWidth(evenWidth(width)); }

private:
    int evenWidth(int width) const {
        const int room = width - contentsMargins().left() - contentsMargins().right() + horizontalSpacing();
        return width - std::max(room, 0) % columnCount();
    }
};

QWidget* cardsInRows(const std::vector<FamilyAudit>& families) {
    constexpr int columns = 3;
    auto* cards = new QWidget;
    auto* grid = new QGridLayout(cards);
    grid->setContentsMargins({});
    grid->setSpacing(10);
    for (int index = 0; const FamilyAudit& family : families) {
        grid->addWidget(audit_panels::familyCard(family), index / columns, index % columns);
        ++index;
    }
    for (int column = 0; column < columns; ++column)
        grid->setColumnStretch(column, 1);
    return cards;
}

QString auditTitleOf(Document& document) {
    if (document.comparison().isAsOnDisk() && document.hasUnsavedChanges())
        return msg("%1 as on disk", document.model().label());
    const std::shared_ptr<const ShownAudit>& shown = document.audit().shown();
    return shown ? shown->audit.subject() : labelWithChanges(document.model());
}

} // namespace

AuditPage::AuditPage(Workspace& workspace) : m_workspace(workspace) {
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(makeTools());
    rows->addWidget(m_scroll, 1);

    // One change reaches the page by several signals, and may come from a widget that is about to be replaced.
    m_presentTimer.setSingleShot(true);
    connect(&m_presentTimer, &QTimer::timeout, this, &AuditPage::present);
    m_progressTimer.setInterval(100);
    connect(&m_progressTimer, &QTimer::timeout, this, &AuditPage::showTools);
}

QLayout* AuditPage::makeTools() {
    m_reference = menuButton({}, [this](QMenu& menu) { Q_EMIT referencesWanted(menu); });
    m_reference->setObjectName("auditReference");
    QPushButton* allow = menuButton(tr("Allow"), [this](QMenu& menu) { fillAllowedMenu(menu); });
    allow->setObjectName("allowQuantized");
    allow->setToolTip(tr("Families that may be quantized"));
    QPushButton* beside = menuButton(tr("Side by side"), [this](QMenu& menu) { fillBesideMenu(menu); });
    beside->setObjectName("auditBeside");
    m_scan->setObjectName("deepScan");
    m_scan->setToolTip(tr("Read every value, and look for NaN, infinity, tensors of zeros and bad scales"));
    m_stop->setObjectName("stopAudit");
    m_download->setObjectName("downloadToAudit");
    m_save->setObjectName("saveReport");
    m_progress->setMaximumWidth(120);

    const auto onClick = [this](QPushButton* button, void (AuditRun::*act)()) {
        connect(button, &QPushButton::clicked, this, [this, act] {
            for (Document* document : shownDocuments())
                (document->audit().*act)();
        });
    };
    onClick(m_scan, &AuditRun::scan);
    onClick(m_stop, &AuditRun::stop);
    onClick(m_resume, &AuditRun::resume);
    onClick(m_download, &AuditRun::download);
    connect(m_asOnDisk, &QCheckBox::clicked, this, [this](bool isTicked) {
        for (Document* document : shownDocuments())
            document->comparison().setAsOnDisk(isTicked);
    });
    connect(m_save, &QPushButton::clicked, this, &AuditPage::saveReport);

    auto* row = new QHBoxLayout;
    row->setContentsMargins(20, 8, 20, 8);
    row->setSpacing(8);
    for (QWidget* control : {m_reference, m_scan, allow, beside})
        row->addWidget(control);
    row->addWidget(m_asOnDisk);
    row->addStretch();
    for (QWidget* control : std::initializer_list<QWidget*>{m_progress, m_stop, m_resume, m_download, m_save})
        row->addWidget(control);
    return row;
}

void AuditPage::fillAllowedMenu(QMenu& menu) {
    using enum Family;
    for (const Family family : {VisionTower, AudioTower, Projector, Embeddings, LmHead, Norms, Router}) {
        QAction* item = menu.addAction(tr("Quantized %1").arg(familyTitle(family).toLower()), this, [this, family] {
            std::set<Family> allowed = m_document->audit().allowed();
            if (allowed.erase(family) == 0)
                allowed.insert(family);
            m_document->audit().setAllowed(allowed);
            request();
        });
        item->setCheckable(true);
        item->setChecked(m_document && m_document->audit().allowed().contains(family));
    }
}

void AuditPage::fillBesideMenu(QMenu& menu) {
    for (Document* other : m_workspace.documents()) {
        if (other == m_document)
            continue;
        QAction* item = menu.addAction(withoutMnemonic(other->title()), other, [this, other] { toggleBeside(other); });
        item->setCheckable(true);
        item->setChecked(std::ranges::count(m_beside, other, &QPointer<Document>::data) > 0);
    }
    if (menu.isEmpty())
        menu.addAction(tr("Open another checkpoint first"))->setEnabled(false);
}

void AuditPage::toggleBeside(Document* other) {
    if (std::erase_if(m_beside, [other](const QPointer<Document>& each) { return each == other; }) == 0)
        m_beside.emplace_back(other);
    request();
}

void AuditPage::setDocument(Document* document) {
    if (std::exchange(m_document, document) != document)
        m_beside.clear();
    request();
}

void AuditPage::showEvent(QShowEvent* /*event*/) {
    request();
}

std::vector<Document*> AuditPage::shownDocuments() const {
    std::vector<Document*> documents;
    if (m_document)
        documents.push_back(m_document);
    for (const QPointer<Document>& other : m_beside) {
        if (other && m_document)
            documents.push_back(other);
    }
    return documents;
}

std::vector<diagram::DiagramPtr> AuditPage::shownDiagrams() const {
    std::vector<diagram::DiagramPtr> diagrams;
    for (Document* document : shownDocuments()) {
        if (const std::shared_ptr<const ShownAudit>& shown = document->audit().shown())
            diagrams.push_back(shown->diagram);
    }
    return diagrams;
}

// The tab's icon needs the headers. Reading the weights waits until someone looks.
void AuditPage::request() {
    for (Document* document : shownDocuments()) {
        AuditRun& run = document->audit();
        connect(&run, &AuditRun::changed, &m_presentTimer, qOverload<>(&QTimer::start), Qt::UniqueConnection);
        connect(&document->comparison(), &Comparison::restarted, this, &AuditPage::request, Qt::UniqueConnection);
        run.setAllowed(m_document->audit().allowed());
        if (isVisible())
            run.setReference(m_document->comparison());
    }
    m_presentTimer.start();
}

void AuditPage::showTools() {
    const std::vector<Document*> documents = shownDocuments();
    const auto anyRun = [&](bool (AuditRun::*test)() const) {
        return std::ranges::find_if(documents, [test](Document* document) { return (document->audit().*test)(); });
    };
    const auto reading = anyRun(&AuditRun::isReading);
    const bool isReading = reading != documents.end();
    const bool isPartial = anyRun(&AuditRun::isPartial) != documents.end();
    const bool canResume = !isReading && isPartial && anyRun(&AuditRun::isStopped) != documents.end();
    m_progress->setVisible(isReading);
    m_progress->setShare(isReading ? (*reading)->audit().progress() : 0);
    m_stop->setVisible(isReading);
    m_resume->setVisible(canResume);
    uint64_t bytes = 0;
    for (Document* document : documents)
        bytes = std::max(bytes, document->audit().bytesToDownload());
    m_download->setText(tr("Download %1 and compare").arg(formatBytes(bytes)));
    m_download->setVisible(bytes > 0);
    m_save->setEnabled(!isPartial);
    m_scan->setEnabled(
        std::ranges::any_of(documents, [](Document* document) { return !document->audit().wantsScan(); }));
    if (isReading != m_progressTimer.isActive())
        isReading ? m_progressTimer.start() : m_progressTimer.stop();
}

void AuditPage::present() {
    Q_EMIT verdictChanged(m_document ? audit_panels::verdictIcon(m_document->audit()) : QIcon());
    if (!isVisible() || !m_document) {
        delete m_scroll->takeWidget();
        return;
    }
    const Comparison& comparison = m_document->comparison();
    m_reference->setText(
        comparison.chosen()
            ? withoutMnemonic(
                  tr("Against %1").arg(fontMetrics().elidedText(comparison.referenceLabel(), Qt::ElideMiddle, 280)))
            : tr("Choose a reference"));
    showTools();

    auto* content = new QWidget;
    auto* grid = new EqualColumns(content);
    grid->setContentsMargins(20, 2, 20, 14);
    grid->setSpacing(10);
    const std::vector<Document*> documents = shownDocuments();
    m_asOnDisk->setVisible(
        std::ranges::any_of(documents, [](Document* document) { return document->comparison().eitherHasChanges(); }));
    m_asOnDisk->setChecked(std::ranges::all_of(documents, [](Document* document) {
        return document->comparison().isAsOnDisk() || !document->comparison().eitherHasChanges();
    }));
    for (int column = 0; column < std::ssize(documents); ++column) {
        addColumn(*grid, column, *documents[column], documents.size() == 1);
        grid->setColumnStretch(column, 1);
        grid->setColumnMinimumWidth(column, 300);
    }
    grid->setRowStretch(QuantConfigRow + 1, 1);
    const int scrolled = m_scroll->verticalScrollBar()->value();
    m_scroll->setWidget(content);
    m_scroll->verticalScrollBar()->setValue(scrolled);
}

void AuditPage::addColumn(QGridLayout& grid, int column, Document& document, bool isAlone) {
    const auto add = [&](int row, QWidget* panel) {
        if (!panel)
            return;
        // Columns are equally wide, whatever their texts.
        QSizePolicy policy = panel->sizePolicy();
        policy.setHorizontalPolicy(QSizePolicy::Ignored);
        panel->setSizePolicy(policy);
        grid.addWidget(panel, row, column);
    };
    add(VerdictRow, audit_panels::verdictBanner(auditTitleOf(document), document.audit()));
    const std::shared_ptr<const ShownAudit>& shown = document.audit().shown();
    if (!shown)
        return;
    const Audit& audit = shown->audit;
    const auto show = [this, owner = QPointer(&document), shown](const std::vector<size_t>& tensors) {
        if (owner)
            Q_EMIT tensorsPicked(owner, shown->namesOf(tensors), shown->projectorPathOf(tensors));
    };
    add(DiagramRow, audit_panels::diagramCard(*shown, shownDiagrams(), show));
    audit_panels::RepairActions repairs = audit_panels::repairActionsFor(this, document, shown);
    repairs.fillReferences = [this](QMenu& menu) { Q_EMIT referencesWanted(menu); };
    add(FindingsRow, audit_panels::findingsCard(*shown, show, repairs));
    if (isAlone)
        add(FirstFamilyRow, cardsInRows(audit.families));
    for (const FamilyAudit& family : isAlone ? std::span<const FamilyAudit>() : audit.families)
        add(FirstFamilyRow + static_cast<int>(family.family) + (isTower(family.family) ? 0 : int{familyCount}),
            audit_panels::familyCard(family));
    add(GridRow, audit_panels::gridCard(shown, show));
    add(QuantConfigRow, audit_panels::quantConfigCard(shown->quantConfig));
}

void AuditPage::saveReport() {
    auto audits = std::make_shared<std::vector<Audit>>();
    for (Document* document : shownDocuments()) {
        if (!document->audit().shown())
            return;
        audits->push_back(document->audit().shown()->audit);
    }
    const Model& model = m_document->model();
    saveInBackground(this, reportRequest(QDir(suggestedFolder(model)).filePath(model.name + "-audit.md")),
                     [audits](const QString& path) -> std::function<std::string()> {
                         return [audits, path] {
                             // The files may have changed while the save dialog was open.
                             for (const Audit& audit : *audits) {
                                 verifyFilesOf(*audit.checkpoint->model);
                                 if (const auto& check = audit.evidence.referenceCheck)
                                     verifyFilesOf(*check->reference->model);
                             }
                             return reportText(*audits, reportFormatOf(path));
                         };
                     });
}

} // namespace ws
