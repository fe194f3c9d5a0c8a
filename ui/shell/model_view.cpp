#include "ui/shell/model_view.h"

#include "ui/shell/projector_menu.h"
#include "ui/shell/reference_menu.h"

namespace ws {

ModelView::ModelView(Workspace& workspace) : m_workspace(workspace) {
    addTab(m_overview, tr("Overview"));
    addTab(m_tensors, tr("Tensors"));
    addTab(m_metadata, tr("Metadata"));
    addTab(m_tokenizer, tr("Tokenizer"));
    addTab(m_audit, tr("Audit"));
    addTab(m_compare, tr("Compare"));
    addTab(m_quality, tr("Quality"));
    connect(m_quality, &QualityPage::referencesWanted, this,
            [this](QMenu& menu) { fillReferenceMenu(menu, *window(), m_workspace); });
    const auto offerReferences = [this, &workspace](QMenu& menu) {
        fillReferenceMenu(menu, *window(), workspace);
        addProjectorMenus(menu, *window(), workspace);
    };
    connect(m_audit, &AuditPage::referencesWanted, this, offerReferences);
    connect(m_audit, &AuditPage::verdictChanged, this, [this](const QIcon& verdict) {
        // The tab keeps its width while there is no verdict.
        setTabIcon(indexOf(m_audit), verdict.isNull() ? icon("search", Ink::Muted) : verdict);
    });
    const auto showNamed = [this](Document* document, const std::vector<std::string>& names, const QString& path) {
        showTensors(document, names, path);
    };
    connect(m_audit, &AuditPage::tensorsPicked, this, showNamed);
    connect(m_overview, &OverviewPage::auditedTensorsPicked, this, showNamed);
    connect(m_overview, &OverviewPage::auditWanted, this, &ModelView::showAudit);
    connect(m_compare, &ComparePage::referencesWanted, this, offerReferences);
    connect(&m_tensors->inspector(), &Inspector::referencesWanted, this, offerReferences);
    connect(m_overview, &OverviewPage::familyPicked, this, [this](Family family, Type type) {
        m_tensors->filterByFamily(family, type);
        setCurrentWidget(m_tensors);
    });
    connect(m_overview, &OverviewPage::tensorsPicked, this, [this](const std::vector<size_t>& tensors) {
        m_tensors->filterByTensors(tensors);
        setCurrentWidget(m_tensors);
    });
}

void ModelView::setDocument(Document* document) {
    if (std::exchange(m_document, document) != document || !document) {
        Comparison* comparison = document ? &document->comparison() : nullptr;
        m_tensors->startOver();
        m_tensors->inspector().setComparison(comparison);
        // A finished comparison is shown at once, so the page must have its model before it hears of one.
        disconnect(m_comparisonLink);
        m_compare->setComparison(nullptr);
        m_compare->setSnapshot(document ? document->compared() : nullptr);
        if (comparison)
            m_comparisonLink = connect(comparison, &Comparison::restarted, this,
                                       [this, document] { m_compare->setSnapshot(document->compared()); });
        m_compare->setComparison(comparison);
    }
    m_overview->setDocument(document);
    m_tensors->setSnapshot(document ? document->snapshot() : nullptr);
    m_compare->setSnapshot(document ? document->compared() : nullptr);
    m_metadata->setDocument(document);
    m_tokenizer->setDocument(document);
    m_audit->setDocument(document);
    m_quality->setDocument(document);
}

void ModelView::measureQuality() {
    setCurrentWidget(m_quality);
    m_quality->measureIfNew();
}

QCoro::Task<> ModelView::showTensors(Document* document, std::vector<std::string> names, QString projectorPath) {
    const QPointer self(this);
    m_workspace.setCurrent(document);
    if (!projectorPath.isEmpty() && !document->model().pendingProjector()) {
        auto opening = m_workspace.open({projectorPath});
        co_await opening;
    }
    if (self && m_document) {
        m_tensors->filterByNames(names);
        setCurrentWidget(m_tensors);
    }
}

void ModelView::focusFilter() {
    if (auto* page = dynamic_cast<EditingPage*>(currentWidget())) {
        page->focusFilter();
        return;
    }
    setCurrentWidget(m_tensors);
    m_tensors->focusFilter();
}

} // namespace ws
