#include "ui/inspector/error_survey.h"

#include "core/model/arithmetic.h"

namespace ws {
namespace {

ErrorSurvey::Finding measureStored(const Subject& subject, const TensorPair::Sides& sides, Extent extent,
                                   const Job& job) {
    const auto error = attempt([&] { return chartError(sides.values, sides.reference, extent, job); });
    return {subject.type, true, storedBytes(subject.type, subject.values.elements()), error.value_or(ErrorStats()),
            error ? QString() : error.error().message()};
}

std::vector<ErrorSurvey::Finding> measure(const Subject& subject, bool withStored, const std::vector<Type>& types,
                                          Extent extent, const Job& job) {
    const ErrorBasis& basis = subject.basis;
    std::vector<ErrorSurvey::Finding> findings;
    if (withStored && basis.stored)
        findings.push_back(measureStored(subject, *basis.stored, extent, job));
    if (types.empty() || !basis.original)
        return findings;
    for (const TypeTrial& trial :
         tryTypes(readableFor(extent, *basis.original), types, extent, Detail::WithHistogram, job, subject.scale)) {
        const QString reason = trial.whyNoFigures();
        findings.push_back({trial.type, false, trial.bytes, trial.error, reason.isEmpty() ? reason : reason + '.'});
        // All types' first figures are awaited together, so their close-ups can come with the exact ones.
        if (!trial.error.isSample) {
            findings.back().error.closeUp =
                closeUpOf(difference(roundTripped(*basis.original, trial.type, subject.scale), *basis.original),
                          trial.error.histogram, Extent::Whole, job);
        }
    }
    return findings;
}

} // namespace

void ErrorSurvey::clear() {
    m_job.cancel();
    m_subject.reset();
    m_findings.clear();
    m_refining.reset();
    m_failure.clear();
}

void ErrorSurvey::start(SubjectPtr subject) {
    clear();
    m_subject = std::move(subject);
    m_job.start(
        m_subject->sources, Job::Priority::Interactive,
        [subject = m_subject](const Job& job) {
            return measure(*subject, true, typesToTry(subject->values.shape), Extent::Sample, job);
        },
        [this](const Result<std::vector<ErrorSurvey::Finding>>& findings) {
            if (!findings) {
                giveUp(findings.error());
                return;
            }
            m_findings = *findings;
            refineNext();
            Q_EMIT changed();
        });
}

void ErrorSurvey::prefer(std::vector<Type> types) {
    m_preferred = std::move(types);
    if (m_refining)
        refineNext();
}

void ErrorSurvey::refineNext() {
    const auto urgency = [this](const ErrorSurvey::Finding& finding) {
        return finding.isFinal() ? 0 : finding.isStored || std::ranges::count(m_preferred, finding.type) > 0 ? 2 : 1;
    };
    const auto next = std::ranges::max_element(m_findings, {}, urgency);
    if (next == m_findings.end() || next->isFinal() ||
        (m_refining && urgency(m_findings[*m_refining]) == urgency(*next)))
        return;
    m_refining = next - m_findings.begin();
    m_job.start(
        m_subject->sources, Job::Priority::Background,
        [subject = m_subject, type = next->type, isStored = next->isStored](const Job& job) {
            return measure(*subject, isStored, isStored ? std::vector<Type>() : std::vector{type}, Extent::Whole, job)
                .front();
        },
        [this, index = *m_refining](const Result<ErrorSurvey::Finding>& finding) {
            if (!finding) {
                giveUp(finding.error());
                return;
            }
            m_findings[index] = *finding;
            m_refining.reset();
            refineNext();
            Q_EMIT changed();
        });
}

void ErrorSurvey::giveUp(const Error& error) {
    clear();
    m_failure = error.message();
    Q_EMIT changed();
}

double ErrorSurvey::progress() const {
    if (m_findings.empty())
        return 0;
    const double underWay = static_cast<double>(m_job.done()) / static_cast<double>(m_subject->values.elements());
    return (static_cast<double>(std::ranges::count_if(m_findings, &ErrorSurvey::Finding::isFinal)) + underWay) /
           static_cast<double>(m_findings.size());
}

} // namespace ws
