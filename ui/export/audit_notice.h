#pragma once

#include "core/audit/audit.h"
#include "ui/charts/diagram_view.h"
#include "ui/widgets/banner.h"

namespace ws {

/// What the notice of an export shows of the result's audit: its diagram, and a button for its report.
class AuditNotice : public QObject {
    Q_OBJECT

public:
    explicit AuditNotice(Banner& notice);

    /// Null for an export that was not audited.
    void present(std::shared_ptr<const Audit> audit, const diagram::DiagramPtr& drawn);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void saveReport();

    Banner& m_notice;
    QPushButton* m_save = m_notice.addButton(tr("Save report…"));
    DiagramView* m_view = new DiagramView(diagram::Colouring::ByStatus);
    std::shared_ptr<const Audit> m_audit;
};

} // namespace ws
