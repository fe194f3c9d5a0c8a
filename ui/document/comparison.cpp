#include "ui/document/comparison.h"

#include "core/analysis/measure_pairs.h"
#include "core/analysis/pending.h"
#include "core/base/natural_order.h"

#include <QDeadlineTimer>

#include <numeric>

namespace ws {
namespace {

QString labelOfSide(const ComparedSide& side, const ModelPtr& compared) {
    return side.hasChanges() && compared == side.onDisk ? msg("%1 as on disk", compared->label())
                                                        : labelWithChanges(*compared);
}

/// As many results as can be had in a moment, so that the views hear often, and not for every small tensor.
std::vector<PairResult> measureBatch(std::span<const TensorPair> pairs, const Job& job) {
    constexpr uint64_t momentOfWork = 1 << 26;
    const QDeadlineTimer deadline(150);
    std::vector<PairResult> results;
    for (const TensorPair& pair : pairs) {
        if (!results.empty() && (deadline.hasExpired() || workOf(pair) > momentOfWork))
            break;
        results.push_back(comparePair(pair, job));
        if (results.back().likeness == Likeness::Pending)
            results.back().likeness = Likeness::NotCompared;
    }
    return results;
}

} // namespace

PairedModelsPtr pairUp(const ModelPtr& model, const ModelPtr& reference) {
    auto paired = std::make_shared<PairedModels>(PairedModels{pairTensors(model, reference)});
    const std::vector<TensorPair>& pairs = paired->pairs;
    paired->byPosition.resize(model->tensors.size());
    for (const TensorPair& pair : pairs) {
        if (pair.tensor && !pair.isInputScale)
            paired->byPosition[pair.position] = &pair;
        paired->work += workOf(pair);
    }
    std::vector<size_t> byName(pairs.size());
    std::iota(byName.begin(), byName.end(), 0);
    std::ranges::stable_sort(byName, isNaturallyLess,
                             [&](size_t index) -> std::string_view { return pairs[index].name(); });
    paired->nameRanks.resize(pairs.size());
    for (size_t rank = 0; rank < byName.size(); ++rank)
        paired->nameRanks[byName[rank]] = rank;
    return paired;
}

void Comparison::setSides(const ComparedSide& subject, const ComparedSide& chosen) {
    if (subject == m_subject && chosen == m_chosen)
        return;
    m_subject = subject;
    m_chosen = chosen;
    m_isAsOnDisk = m_isAsOnDisk && eitherHasChanges();
    restart();
}

void Comparison::setAsOnDisk(bool isAsOnDisk) {
    if (std::exchange(m_isAsOnDisk, isAsOnDisk) != isAsOnDisk)
        restart();
}

const ModelPtr& Comparison::model() const {
    return m_isAsOnDisk && chosen() ? m_subject.onDisk : m_subject.shown;
}

ModelPtr Comparison::reference() const {
    return chosen() || !m_subject.hasChanges() ? chosen() : m_subject.onDisk;
}

QString Comparison::modelLabel() const {
    return labelOfSide(m_subject, model());
}

QString Comparison::referenceLabel() const {
    return chosen() ? labelOfSide(m_chosen, chosen()) : tr("the file on disk");
}

void Comparison::restart() {
    m_pairing.abandon();
    m_measuring.cancel();
    m_paired.reset();
    m_results.clear();
    m_totals = {};
    m_failure = whyStale();
    m_measured = 0;
    m_workDone = 0;
    m_isStopped = false;
    Q_EMIT restarted();
    if (!reference() || !whyStale().isEmpty())
        return;
    m_pairing.start([model = model(), reference = reference()] { return pairUp(model, reference); },
                    [this](const Result<PairedModelsPtr>& paired) {
                        if (paired) {
                            m_paired = *paired;
                            m_results.resize(m_paired->pairs.size());
                        } else {
                            m_failure = paired.error().message();
                        }
                        Q_EMIT restarted();
                    });
}

void Comparison::measure() {
    if (!m_paired || isComplete() || isMeasuring())
        return;
    m_isStopped = false;
    m_failure.clear();
    take({});
}

void Comparison::stop() {
    m_measuring.cancel();
    m_isStopped = true;
    Q_EMIT advanced();
}

void Comparison::take(const Result<std::vector<PairResult>>& batch) {
    if (!batch) {
        m_failure = batch.error().message();
        stop();
        return;
    }
    for (const PairResult& result : *batch) {
        m_totals.add(result);
        m_workDone += workOf(m_paired->pairs[m_measured]);
        m_results[m_measured++] = result;
    }
    if (!isComplete()) {
        m_measuring.start(
            m_paired->sources(), Job::Priority::Background,
            [paired = m_paired, first = m_measured](const Job& job) {
                return measureBatch(std::span(paired->pairs).subspan(first), job);
            },
            [this](const Result<std::vector<PairResult>>& next) { take(next); });
    }
    Q_EMIT advanced();
}

double Comparison::progress() const {
    if (!m_paired || m_paired->work == 0)
        return 0;
    return static_cast<double>(m_workDone + m_measuring.done()) / static_cast<double>(m_paired->work);
}

} // namespace ws
