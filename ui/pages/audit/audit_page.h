#pragma once

#include "ui/document/workspace.h"
#include "ui/widgets/as_on_disk_box.h"
#include "ui/widgets/controls.h"

#include <QGridLayout>
#include <QPointer>
#include <QPushButton>

namespace ws {

/// The audit of the current document, perhaps with others beside it.
class AuditPage : public QWidget {
    Q_OBJECT

public:
    explicit AuditPage(Workspace& workspace);

    void setDocument(Document* document);

    /// Adds a document to those that stand side by side, or takes it away.
    void toggleBeside(Document* other);

Q_SIGNALS:
    /// A menu of references is about to open, and is empty.
    void referencesWanted(QMenu& menu);

    /// The tensors are of the document, or of its projector file at `projectorPath`.
    void tensorsPicked(ws::Document* document, const std::vector<std::string>& names, const QString& projectorPath);
    void verdictChanged(const QIcon& icon);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeTools();
    void fillAllowedMenu(QMenu& menu);
    void fillBesideMenu(QMenu& menu);
    void saveReport();

    /// The current document first.
    std::vector<Document*> shownDocuments() const;
    std::vector<diagram::DiagramPtr> shownDiagrams() const;
    void request();
    void present();
    void showTools();
    void addColumn(QGridLayout& grid, int column, Document& document, bool isAlone);

    Workspace& m_workspace;
    QPointer<Document> m_document;
    std::vector<QPointer<Document>> m_beside;
    QPushButton* m_reference = nullptr;
    QCheckBox* m_asOnDisk = asOnDiskBox();
    QPushButton* m_scan = new QPushButton(tr("Deep scan"));
    QPushButton* m_stop = new QPushButton(tr("Stop"));
    QPushButton* m_resume = new QPushButton(tr("Go on"));
    QPushButton* m_download = primaryButton({});
    QPushButton* m_save = new QPushButton(tr("Save report…"));
    ShareBar* m_progress = new ShareBar(tr("How much is read"));
    QScrollArea* m_scroll = scrolling();
    QTimer m_presentTimer;
    QTimer m_progressTimer;
};

} // namespace ws
