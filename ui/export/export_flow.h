#pragma once

#include "core/export/export.h"
#include "ui/document/workspace.h"
#include "ui/export/audit_notice.h"
#include "ui/export/export_progress.h"
#include "ui/export/modelfile_offer.h"
#include "ui/trial/trial_flow.h"
#include "ui/widgets/banner.h"

#include <QPointer>

namespace ws {

/// From the save dialog, through the background job, to the notice of the result. One export runs at a time.
class ExportFlow : public QObject {
    Q_OBJECT

public:
    /// The window places progress() and notice().
    ExportFlow(QWidget& window, Workspace& workspace);
    ~ExportFlow() override;

    ExportProgress* progress() const { return m_progress; }
    Banner* notice() const { return m_notice; }
    TrialFlow& trial() const { return *m_trial; }
    bool isRunning() const { return m_isRunning; }

    /// Asks where to write, and exports there. With `mayConvert`, a GGUF name for a folder leads to its conversion.
    QCoro::Task<> start(QPointer<Document> document, Conversion conversion, bool mayConvert = true);

    /// Asks what to export and in which type first.
    QCoro::Task<> startWithOptions(QPointer<Document> document, std::vector<std::string> selection);

    QCoro::Task<> exportTo(QPointer<Document> document, QString path, Conversion conversion);

    /// Asks the questions of a plan, writes it, and brings the entries up to date. `origin` needs no path.
    QCoro::Task<bool> deliver(std::shared_ptr<const ExportPlan> plan, Workspace::Export origin = {});

    /// Downloads a model to `path`, unless something is there already. The progress shows as an export's does.
    QCoro::Task<bool> fetch(QString address, QString path);

    /// Where a save dialog for something made of `model` starts.
    QString folderFor(const Model& model) const;
    void cancel();

Q_SIGNALS:
    void runningChanged(bool isRunning);
    void cancelled();

    /// The current document is a folder or an adapter, and the user has named a GGUF file for it.
    void conversionWanted(const QString& path);

    /// The result is the current document, and its source is its reference.
    void comparisonWanted();
    void measurementWanted();

private:
    using PlanPtr = std::shared_ptr<const ExportPlan>;

    QCoro::Task<bool> write(PlanPtr plan, Workspace::Export origin);
    void announce(const ExportPlan& plan, const ExportReport& report, const Workspace::Export& origin, double seconds);
    void followSource();
    bool showResultAgainstSource();
    bool refuseWhileRunning();
    void reportFailure(Document* document, const Error& error);
    void setRunning(bool isRunning);

    QWidget& m_window;
    Workspace& m_workspace;
    ExportProgress* m_progress = new ExportProgress;
    Banner* m_notice = new Banner;
    TrialFlow* m_trial = new TrialFlow(m_window, *m_notice);
    AuditNotice* m_auditNotice = new AuditNotice(*m_notice);
    ModelfileOffer* m_modelfile = new ModelfileOffer(*m_notice);
    QPushButton* m_measure = m_notice->addButton(tr("Measure quality"));
    QPushButton* m_compare = m_notice->addButton(tr("Compare with the source"));
    QPushButton* m_open = m_notice->addButton(tr("Open result"));
    QPointer<Document> m_source;
    QPointer<Document> m_result;
    QString m_resultPath;
    QString m_outcome; ///< how the notice starts, if it is about a document
    std::stop_source m_stop;
    bool m_isRunning = false;
};

} // namespace ws
