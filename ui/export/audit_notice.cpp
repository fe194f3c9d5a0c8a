#include "ui/export/audit_notice.h"

#include "core/audit/report.h"
#include "ui/widgets/file_prompts.h"

namespace ws {

AuditNotice::AuditNotice(Banner& notice) : QObject(&notice), m_notice(notice) {
    m_save->setObjectName("saveResultReport");
    m_save->setToolTip(tr("The audit of the result against its source, for a model card"));
    connect(m_save, &QPushButton::clicked, this, &AuditNotice::saveReport);
    m_view->setObjectName("resultDiagram");
    m_notice.addPicture(m_view);
    m_notice.installEventFilter(this);
    present(nullptr, nullptr);
}

void AuditNotice::present(std::shared_ptr<const Audit> audit, const diagram::DiagramPtr& drawn) {
    m_audit = std::move(audit);
    m_save->setVisible(m_audit != nullptr);
    if (drawn)
        m_view->setDiagrams({drawn});
    m_notice.setPictureVisible(drawn != nullptr);
}

// An audit holds its files open, and with them their room on the disk.
bool AuditNotice::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::HideToParent)
        present(nullptr, nullptr);
    return QObject::eventFilter(watched, event);
}

void AuditNotice::saveReport() {
    const Model& model = *m_audit->checkpoint->model;
    const QString name = model.isFolder ? "audit.md" : model.name + "-audit.md";
    saveInBackground(m_notice.window(), reportRequest(model.folder + '/' + name),
                     [audit = m_audit](const QString& path) -> std::function<std::string()> {
                         return [audit, path] { return reportText({audit.get(), 1}, reportFormatOf(path)); };
                     });
}

} // namespace ws
