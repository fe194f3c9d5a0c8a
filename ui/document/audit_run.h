#pragma once

#include "core/audit/audit.h"
#include "core/audit/quant_config_text.h"
#include "core/repair/remedy.h"
#include "ui/document/comparison.h"

#include <QPointer>

namespace ws {

class Document;

/// An audit, with what its page shows worked out beforehand.
struct ShownAudit {
    Audit audit;
    QuantConfigText quantConfig;
    SnapshotPtr snapshot; ///< of the checkpoint's model, for its layer grids
    diagram::DiagramPtr diagram;
    std::vector<std::optional<Remedy>> remedies; ///< one for each of the findings that the page lists
    std::vector<Remedy> dueRemedies;             ///< those that need no choice

    /// Both take positions in the checkpoint's model. The path is empty unless they are in the projector's file.
    std::vector<std::string> namesOf(const std::vector<size_t>& tensors) const;
    QString projectorPathOf(const std::vector<size_t>& tensors) const;
};

/// The audit of one document: of its headers at once, and of its values when its comparison has measured them.
class AuditRun : public QObject {
    Q_OBJECT

public:
    explicit AuditRun(Document& document);

    /// Each of these starts the audit. This one has the values read against the reference of `lead`, which is the
    /// document's own comparison, or that of one that it stands beside.
    void setReference(Comparison& lead);
    void setAllowed(const std::set<Family>& allowed);
    void scan();

    /// Stops reading, and goes on. The Compare page shares both.
    void stop();
    void resume();

    /// Values on a server are left unread until download().
    uint64_t bytesToDownload() const { return hasReference() ? measuring().bytesToDownload() : 0; }
    void download();

    const std::set<Family>& allowed() const { return m_allowed; }

    /// Null until the headers are judged.
    const std::shared_ptr<const ShownAudit>& shown() const { return m_shown; }
    QString failure() const;

    /// Whether shown() lacks something that was asked for, so that its verdict may yet get worse.
    bool isPartial() const;

    /// A failure stands whatever is still to be read. A pass does not.
    std::optional<Verdict> settledVerdict() const;
    bool isReading() const { return m_scanning.isRunning() || (hasReference() && measuring().isMeasuring()); }
    bool isStopped() const { return m_isScanStopped || (hasReference() && measuring().isStopped()); }

    /// Whether there are values to read against the reference, and nobody has turned to a page that reads them.
    bool isWaiting() const { return hasReference() && !measuring().isWanted() && !measuring().isComplete(); }
    bool wantsScan() const { return m_wantsScan; }
    double progress() const { return m_scanning.isRunning() ? m_scanning.share() : measuring().progress(); }

Q_SIGNALS:
    void changed();

private:
    /// What a verdict rests on, besides the scan.
    struct Basis {
        CheckpointPtr checkpoint;
        PairedModelsPtr paired;
        bool isMeasured = false;
        uint64_t bytesToDownload = 0;

        bool operator==(const Basis&) const = default;
    };

    const Comparison& lead() const { return m_other ? *m_other : m_own; }
    bool hasReference() const { return lead().chosen() != nullptr; }
    Measuring& measuring() { return m_other ? m_beside : m_own; }
    const Measuring& measuring() const { return m_other ? m_beside : m_own; }

    void follow();
    void judgeAgain();
    void scanIfDue();

    Document& m_document;
    Comparison& m_own;
    QPointer<Comparison> m_other; ///< whose reference is used instead
    Measuring m_beside;           ///< against that reference
    std::set<Family> m_allowed;
    Basis m_basis;
    Basis m_shownBasis;
    std::shared_ptr<const std::vector<Finding>> m_scan;
    std::shared_ptr<const ShownAudit> m_shown;
    QString m_failure;
    std::tuple<bool, bool, bool, QString> m_announced; ///< what follow() last saw of the reading
    bool m_hasStarted = false;
    bool m_wantsScan = false;
    bool m_isScanStopped = false;
    LatestRequest m_judging;
    LatestJob m_scanning;
};

} // namespace ws
