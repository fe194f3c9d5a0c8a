#include "ui/document/audit_run.h"

#include "core/audit/deep_scan.h"

namespace ws {

std::vector<std::string> ShownAudit::namesOf(const std::vector<size_t>& tensors) const {
    std::vector<std::string> names;
    std::ranges::transform(tensors, std::back_inserter(names),
                           [this](size_t position) { return audit.checkpoint->tensor(position).name; });
    return names;
}

QString ShownAudit::projectorPathOf(const std::vector<size_t>& tensors) const {
    const ModelPtr& projector = audit.checkpoint->projector;
    return projector && tensors.front() + projector->tensors.size() >= audit.statuses.size() ? projector->path
                                                                                             : QString();
}

AuditRun::AuditRun() {
    connect(&m_files, &FileWatch::changed, this, [this] {
        forget();
        judgeAgain();
        Q_EMIT changed();
    });
}

void AuditRun::forget() {
    m_judging.abandon();
    m_reading.cancel();
    m_shown.reset();
    m_evidence = {};
    m_failure.clear();
}

void AuditRun::setSnapshot(SnapshotPtr snapshot, const QString& whyStale) {
    if (snapshot == m_snapshot && whyStale == m_whyStale)
        return;
    m_whyStale = whyStale;
    m_snapshot = std::move(snapshot);
    forget();
    m_reference.reset();
    m_hasStarted = m_wantsScan = m_isStopped = false;
    Q_EMIT changed();
}

void AuditRun::setReference(const ModelPtr& reference) {
    if (std::exchange(m_reference, reference) == reference && m_hasStarted)
        return;
    m_reading.cancel();
    // The verdict against the old reference goes at once.
    if (std::exchange(m_evidence.referenceCheck, nullptr)) {
        m_shown.reset();
        Q_EMIT changed();
    }
    m_isStopped = false;
    judgeAgain();
}

void AuditRun::setAllowed(const std::set<Family>& allowed) {
    if (m_hasStarted && allowed == m_allowed)
        return;
    m_allowed = allowed;
    judgeAgain();
}

void AuditRun::scan() {
    m_wantsScan = true;
    resume();
}

void AuditRun::stop() {
    m_reading.cancel();
    m_isStopped = true;
    Q_EMIT changed();
}

void AuditRun::resume() {
    m_isStopped = false;
    judgeAgain();
}

bool AuditRun::isPartial() const {
    if (!m_shown)
        return true;
    const Evidence& evidence = m_shown->audit.evidence;
    return (m_reference && (!evidence.referenceCheck || evidence.referenceCheck != m_evidence.referenceCheck)) ||
           (m_wantsScan && !evidence.scan);
}

std::optional<Verdict> AuditRun::settledVerdict() const {
    const bool isSettled = m_shown && (!isPartial() || m_shown->audit.verdict() == Verdict::Fail);
    return isSettled ? std::optional(m_shown->audit.verdict()) : std::nullopt;
}

void AuditRun::judgeAgain() {
    m_hasStarted = true;
    m_failure = m_whyStale;
    if (!m_whyStale.isEmpty()) {
        Q_EMIT changed();
        return;
    }
    m_judging.start(
        [snapshot = m_snapshot, earlier = m_shown, allowed = m_allowed, evidence = m_evidence] {
            const CheckpointPtr checkpoint = earlier ? earlier->audit.checkpoint : loadCheckpoint(snapshot->model);
            ShownAudit shown{judge(checkpoint, allowed, evidence), describeQuantConfig(*checkpoint),
                             earlier                 ? earlier->snapshot
                             : checkpoint->projector ? Snapshot::of(checkpoint->model)
                                                     : snapshot};
            shown.diagram = std::make_shared<diagram::Diagram>(diagram::describe(shown.audit));
            return std::make_shared<const ShownAudit>(std::move(shown));
        },
        [this](const Result<std::shared_ptr<const ShownAudit>>& shown) {
            if (shown) {
                m_shown = *shown;
                // The document watches only its own files, but a verdict rests on these too.
                const auto& check = m_evidence.referenceCheck;
                m_files.watchFilesOf({m_shown->audit.checkpoint->projector, check ? check->reference->model : nullptr});
                readNext();
            } else {
                m_failure = shown.error().message();
            }
            Q_EMIT changed();
        });
}

void AuditRun::readNext() {
    const ModelPtr reference = m_evidence.referenceCheck ? nullptr : m_reference;
    if (m_isStopped || isReading() || (!reference && (!m_wantsScan || m_evidence.scan)))
        return;
    m_reading.start(
        {}, Job::Priority::Background,
        [checkpoint = m_shown->audit.checkpoint, reference, evidence = m_evidence](const Job& job) {
            Evidence more = evidence;
            if (reference)
                more.referenceCheck =
                    std::make_shared<ReferenceCheck>(checkAgainst(*checkpoint, loadCheckpoint(reference), job));
            else
                more.scan = std::make_shared<std::vector<Finding>>(deepScan(*checkpoint, job));
            return more;
        },
        [this](const Result<Evidence>& evidence) {
            if (evidence) {
                m_evidence = *evidence;
                judgeAgain();
            } else {
                m_failure = evidence.error().message();
                stop();
            }
        });
}

} // namespace ws
