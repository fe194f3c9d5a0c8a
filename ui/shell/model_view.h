#pragma once

#include "ui/document/workspace.h"
#include "ui/pages/audit/audit_page.h"
#include "ui/pages/compare/compare_page.h"
#include "ui/pages/metadata/metadata_page.h"
#include "ui/pages/overview/overview_page.h"
#include "ui/pages/quality/quality_page.h"
#include "ui/pages/tensors/tensors_page.h"
#include "ui/pages/tokenizer/tokenizer_page.h"

#include <QPointer>
#include <QTabWidget>

namespace ws {

/// The pages about the current document.
class ModelView : public QTabWidget {
    Q_OBJECT

public:
    explicit ModelView(Workspace& workspace);

    /// Follows a change of the document, or turns to another one.
    void setDocument(Document* document);

    TensorsPage& tensorsPage() const { return *m_tensors; }

    void showOverview() { setCurrentWidget(m_overview); }
    void showComparison() { setCurrentWidget(m_compare); }
    bool showsComparison() const { return currentWidget() == m_compare; }
    bool showsQuality() const { return currentWidget() == m_quality; }
    void showAudit() { setCurrentWidget(m_audit); }
    bool showsAudit() const { return currentWidget() == m_audit; }

    /// Turns to the Quality page, and starts a measurement if it has none.
    void measureQuality();

    /// Puts the cursor in the filter of the page that is shown, or in the tensors'.
    void focusFilter();

private:
    QCoro::Task<> showTensors(Document* document, std::vector<std::string> names, QString projectorPath);

    Workspace& m_workspace;
    QPointer<Document> m_document;
    QMetaObject::Connection m_comparisonLink;
    OverviewPage* m_overview = new OverviewPage;
    TensorsPage* m_tensors = new TensorsPage;
    MetadataPage* m_metadata = new MetadataPage;
    TokenizerPage* m_tokenizer = new TokenizerPage;
    AuditPage* m_audit = new AuditPage(m_workspace);
    ComparePage* m_compare = new ComparePage;
    QualityPage* m_quality = new QualityPage;
};

} // namespace ws
