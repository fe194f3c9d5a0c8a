#include "ui/document/audit_run.h"

#include "core/audit/deep_scan.h"
#include "ui/document/document.h"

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

AuditRun::AuditRun(Document& document) : m_document(document), m_own(document.comparison()), m_beside(m_own.known()) {
    connect(&m_own, &Comparison::loaded, this, &AuditRun::follow);
    for (const Measuring* each : std::initializer_list<const Measuring*>{&m_own, &m_beside}) {
        connect(each, &Measuring::restarted, this, &AuditRun::follow);
        connect(each, &Measuring::advanced, this, &AuditRun::follow);
    }
}

void AuditRun::setReference(Comparison& lead) {
    if (Comparison* other = &lead == &m_own ? nullptr : &lead; other != m_other) {
        if (m_other)
            m_other->disconnect(this);
        m_other = other;
        if (other) {
            connect(other, &Comparison::loaded, this, &AuditRun::follow);
            connect(other, &Comparison::restarted, this, &AuditRun::follow);
            connect(other, &QObject::destroyed, this, &AuditRun::follow);
        }
    }
    follow();
    if (hasReference() && !measuring().isStopped())
        measuring().measure();
    if (!m_hasStarted)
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
    m_scanning.cancel();
    m_isScanStopped = m_wantsScan && !m_scan;
    if (hasReference())
        measuring().stop();
    Q_EMIT changed();
}

void AuditRun::resume() {
    m_isScanStopped = false;
    if (hasReference())
        measuring().measure();
    judgeAgain();
}

void AuditRun::download() {
    if (hasReference())
        measuring().download();
}

QString AuditRun::failure() const {
    for (const QString& reason :
         {m_own.whyUnloaded(), lead().whyUnloaded(), hasReference() ? measuring().failure() : QString()}) {
        if (!reason.isEmpty())
            return reason;
    }
    return m_failure;
}

bool AuditRun::isPartial() const {
    return !m_shown || m_shownBasis != m_basis || (hasReference() && !m_basis.isMeasured) ||
           (m_wantsScan && !m_shown->audit.evidence.scan);
}

std::optional<Verdict> AuditRun::settledVerdict() const {
    const bool isSettled = m_shown && (!isPartial() || m_shown->audit.verdict() == Verdict::Fail);
    return isSettled ? std::optional(m_shown->audit.verdict()) : std::nullopt;
}

void AuditRun::follow() {
    const CheckpointPtr checkpoint = m_own.audited().checkpoint();
    const bool standsBeside = m_other && hasReference();
    m_beside.setCheckpoints(standsBeside ? checkpoint : nullptr, standsBeside ? m_other->theirs() : nullptr);
    const Basis basis{checkpoint, hasReference() ? measuring().paired() : nullptr,
                      hasReference() && measuring().isComplete(), bytesToDownload()};
    const Basis old = std::exchange(m_basis, basis);
    if (old.checkpoint && old.checkpoint != checkpoint) {
        m_scanning.cancel();
        m_scan.reset();
        m_wantsScan = m_isScanStopped = false;
    }
    // A verdict on another model, or against the old reference, goes at once.
    if (old.checkpoint != checkpoint || (old.paired && old.paired != basis.paired)) {
        m_shown.reset();
        m_shownBasis = {};
    }
    if (old != basis && m_hasStarted)
        judgeAgain();
    const std::tuple reading(hasReference(), isReading(), isStopped(), failure());
    if (std::exchange(m_announced, reading) != reading || old != basis)
        Q_EMIT changed();
}

void AuditRun::judgeAgain() {
    m_hasStarted = true;
    m_failure.clear();
    m_judging.abandon();
    if (!m_basis.checkpoint)
        return;
    const auto results = m_basis.paired ? std::make_shared<std::vector<PairResult>>(measuring().results()) : nullptr;
    m_judging.start(
        [basis = m_basis, reference = measuring().theirs(), results, scan = m_scan, allowed = m_allowed,
         snapshot = m_document.audited()] {
            Evidence evidence{.scan = scan};
            if (results) {
                ReferenceCheck check = checkFromResults(*basis.checkpoint, reference, basis.paired, *results);
                check.isUnderWay = !basis.isMeasured;
                evidence.referenceCheck = std::make_shared<ReferenceCheck>(std::move(check));
            }
            ShownAudit shown{judge(basis.checkpoint, allowed, evidence), describeQuantConfig(*basis.checkpoint),
                             snapshot};
            shown.diagram = std::make_shared<diagram::Diagram>(diagram::describe(shown.audit));
            constexpr size_t mostListed = 40;
            for (const Finding& finding : shown.audit.findings | std::views::take(mostListed))
                shown.remedies.push_back(remedyFor(shown.audit, finding));
            shown.dueRemedies = remediesOf(shown.audit);
            return std::make_shared<const ShownAudit>(std::move(shown));
        },
        [this](const Result<std::shared_ptr<const ShownAudit>>& shown) {
            if (shown) {
                m_shown = *shown;
                m_shownBasis = m_basis;
                scanIfDue();
            } else {
                m_failure = shown.error().message();
            }
            Q_EMIT changed();
        });
}

void AuditRun::scanIfDue() {
    if (!m_wantsScan || m_scan || isStopped() || isReading() || (hasReference() && !m_basis.isMeasured))
        return;
    m_scanning.start(
        {}, Job::Priority::Background,
        [checkpoint = m_basis.checkpoint](const Job& job) {
            return std::make_shared<const std::vector<Finding>>(deepScan(*checkpoint, job));
        },
        [this](const Result<std::shared_ptr<const std::vector<Finding>>>& findings) {
            if (findings) {
                m_scan = *findings;
                judgeAgain();
            } else {
                m_failure = findings.error().message();
                stop();
            }
        });
}

} // namespace ws
