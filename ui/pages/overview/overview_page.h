#pragma once

#include "ui/charts/diagram_view.h"
#include "ui/charts/family_chart.h"
#include "ui/charts/type_grid_view.h"
#include "ui/pages/overview/adapter_card.h"
#include "ui/pages/page.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

#include <QComboBox>
#include <QLabel>
#include <QPointer>

namespace ws {

/// A model at a glance: its figures, its problems, and where each type is used.
class OverviewPage : public Page {
    Q_OBJECT

public:
    OverviewPage();

    /// The problems, and what the diagram shows as missing, are from this document's audit.
    void setDocument(Document* document);

Q_SIGNALS:
    void familyPicked(ws::Family family, ws::Type type);
    void tensorsPicked(const std::vector<size_t>& tensors);

    /// As AuditPage::tensorsPicked.
    void auditedTensorsPicked(ws::Document* document, const std::vector<std::string>& names,
                              const QString& projectorPath);
    void auditWanted();

protected:
    void refresh() override;
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeFigures();
    void fillDiagramCard();
    void fillChartCard();
    void fillGridCard();
    void followAudit();
    void showProblems();

    /// Null while there is none, and when it leaves out pending changes that this page shows.
    std::shared_ptr<const ShownAudit> auditOfSnapshot() const;

    QPointer<Document> m_document;
    QMetaObject::Connection m_auditLink;
    ElidedLabel* m_title = new ElidedLabel(Ink::Text);
    ElidedLabel* m_path = new ElidedLabel;
    std::vector<QLabel*> m_figureTitles;
    std::vector<ElidedLabel*> m_figures;
    ElidedLabel* m_problemCount = nullptr;
    AdapterCard* m_adapterCard = new AdapterCard;
    Card* m_diagramCard = new Card(tr("Types by part"));
    DiagramView* m_diagram = new DiagramView(diagram::Colouring::ByType);
    Card* m_problemsCard = new Card(tr("Problems"));
    MessageList* m_problems = new MessageList;
    Card* m_chartCard = new Card(tr("Types in each family"));
    FamilyChart* m_chart = new FamilyChart;
    Card* m_gridCard = new Card(tr("Types by layer and role"));
    QComboBox* m_gridChoice = new QComboBox;
    TypeGridView* m_grid = new TypeGridView;
    QLabel* m_hint;
};

} // namespace ws
