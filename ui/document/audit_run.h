#pragma once

#include "core/audit/audit.h"
#include "core/audit/quant_config_text.h"
#include "ui/document/file_watch.h"
#include "ui/document/latest_job.h"
#include "ui/document/snapshot.h"

namespace ws {

/// An audit, with what its page shows worked out beforehand.
struct ShownAudit {
    Audit audit;
    QuantConfigText quantConfig;
    SnapshotPtr snapshot; ///< of the checkpoint's model, for its layer grids
    diagram::DiagramPtr diagram;

    /// Both take positions in the checkpoint's model. The path is empty unless they are in the projector's file.
    std::vector<std::string> namesOf(const std::vector<size_t>& tensors) const;
    QString projectorPathOf(const std::vector<size_t>& tensors) const;
};

/// The audit of one document: of its headers at once, and of its values as they are read. What has been read is kept
/// until the model or the reference changes.
class AuditRun : public QObject {
    Q_OBJECT

public:
    AuditRun();

    /// With a `whyStale` nothing is judged, since a verdict would be about files that are no more.
    void setSnapshot(SnapshotPtr snapshot, const QString& whyStale);

    /// Each of these starts the audit.
    void setReference(const ModelPtr& reference);
    void setAllowed(const std::set<Family>& allowed);
    void scan();

    /// Stops reading, and goes on from the start of what it was reading.
    void stop();
    void resume();

    const std::set<Family>& allowed() const { return m_allowed; }

    /// Null until the headers are judged.
    const std::shared_ptr<const ShownAudit>& shown() const { return m_shown; }
    const QString& failure() const { return m_failure; }

    /// Whether shown() lacks something that was asked for, so that its verdict may yet get worse.
    bool isPartial() const;

    /// A failure stands whatever is still to be read. A pass does not.
    std::optional<Verdict> settledVerdict() const;
    bool isReading() const { return m_reading.isRunning(); }
    bool isStopped() const { return m_isStopped; }
    bool wantsScan() const { return m_wantsScan; }
    double progress() const { return m_reading.share(); }

Q_SIGNALS:
    void changed();

private:
    void forget();

    void judgeAgain();
    void readNext();

    SnapshotPtr m_snapshot;
    ModelPtr m_reference;
    std::set<Family> m_allowed;
    Evidence m_evidence;
    std::shared_ptr<const ShownAudit> m_shown;
    QString m_failure;
    QString m_whyStale;
    bool m_hasStarted = false;
    bool m_wantsScan = false;
    bool m_isStopped = false;
    FileWatch m_files{std::chrono::milliseconds(200)};
    LatestRequest m_judging;
    LatestJob m_reading;
};

} // namespace ws
