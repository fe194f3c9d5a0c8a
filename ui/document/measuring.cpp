#include "ui/document/measuring.h"

#include "core/analysis/measure_pairs.h"
#include "core/base/natural_order.h"

#include <QDeadlineTimer>

#include <numeric>
#include <ranges>

namespace ws {
namespace {

/// As many results as can be had in a moment, so that the views hear often, and not for every small tensor.
std::vector<PairResult> measureBatch(std::span<const TensorPair* const> pairs, const Job& job) {
    constexpr uint64_t momentOfWork = 1 << 26;
    // Several at once keep every core busy among small tensors, but from a server each takes a request.
    const size_t mostAtOnce = job.mayDownload ? 4 : 256;
    const QDeadlineTimer deadline(150);
    std::vector<PairResult> results;
    while (!pairs.empty() && (results.empty() || (!deadline.hasExpired() && workOf(*pairs.front()) <= momentOfWork))) {
        size_t count = 1;
        for (uint64_t work = workOf(*pairs.front()); count < std::min(pairs.size(), mostAtOnce); ++count) {
            work += workOf(*pairs[count]);
            if (work > momentOfWork)
                break;
        }
        std::ranges::move(measurePairs(pairs.first(count), job), std::back_inserter(results));
        pairs = pairs.subspan(count);
    }
    return results;
}

} // namespace

PairedModelsPtr pairUp(const ModelPtr& model, const ModelPtr& reference) {
    auto paired = std::make_shared<PairedModels>(PairedModels{pairTensors(model, reference)});
    const std::vector<TensorPair>& pairs = paired->pairs;
    paired->byPosition.resize(model->tensors.size());
    for (const TensorPair& pair : pairs) {
        if (pair.tensor && !pair.isSideData)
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

Measuring::Tally Measuring::Tally::of(const Pairing& pairing, KnownResults& known, bool mayDownload) {
    Tally tally{.results = known.recall(pairing)};
    for (size_t index = 0; index < tally.results.size(); ++index) {
        const TensorPair& pair = pairing.pairs[index];
        PairResult& result = tally.results[index];
        const uint64_t bytes = result.likeness == Likeness::Pending && !mayDownload ? downloadOf(pairing, pair) : 0;
        if (bytes > 0) {
            tally.bytesToDownload += bytes;
            result.likeness = pair.likeness == Likeness::Pending ? Likeness::NotDownloaded : pair.likeness;
        }
        if (result.likeness == Likeness::Pending) {
            tally.waiting.push_back(index);
            tally.work += workOf(pair);
        } else {
            tally.totals.add(result);
        }
    }
    return tally;
}

QStringList Measuring::files() const {
    QStringList paths;
    for (const CheckpointPtr& side : {m_ours, m_theirs})
        paths += side->model->files() << (side->projector ? side->projector->path : QString());
    return paths;
}

void Measuring::setCheckpoints(const CheckpointPtr& ours, const CheckpointPtr& theirs) {
    if (ours == m_ours && theirs == m_theirs)
        return;
    m_ours = ours;
    m_theirs = theirs;
    m_pairing.abandon();
    m_measuring.cancel();
    m_tally = {};
    m_failure.clear();
    m_isStopped = false;
    // Against its own files, what is fetched depends on the edit, so each needs a leave of its own.
    m_mayDownload = ours && theirs && files() == m_agreedFiles && ours->model->files() != theirs->model->files();
    if (ours && theirs) {
        m_pairing.start(
            [ours, theirs, known = m_known, mayDownload = m_mayDownload] {
                const PairedModelsPtr paired = pairUp(ours->model, theirs->model);
                return std::pair(paired, std::make_shared<Tally>(Tally::of(*paired, *known, mayDownload)));
            },
            [this](const auto& prepared) {
                if (prepared) {
                    m_paired = prepared->first;
                    m_tally = std::move(*prepared->second);
                } else {
                    m_failure = prepared.error().message();
                }
                Q_EMIT restarted();
                if (m_isWanted)
                    measure();
            });
    }
    if (std::exchange(m_paired, nullptr))
        Q_EMIT restarted();
}

void Measuring::measure() {
    m_isWanted = true;
    m_isStopped = false;
    if (!m_paired || isComplete() || isMeasuring())
        return;
    m_failure.clear();
    readOn();
}

void Measuring::stop() {
    if (isComplete())
        return;
    m_measuring.cancel();
    m_isWanted = false;
    m_isStopped = true;
    m_agreedFiles.clear();
    if (std::exchange(m_mayDownload, false) && m_paired)
        m_tally = Tally::of(*m_paired, *m_known, false);
    Q_EMIT advanced();
}

void Measuring::download() {
    if (!m_paired || bytesToDownload() == 0)
        return;
    m_measuring.cancel();
    m_agreedFiles = files();
    m_mayDownload = true;
    m_tally = Tally::of(*m_paired, *m_known, true);
    measure();
}

void Measuring::readOn() {
    if (!isComplete()) {
        // More would not be read in a moment, however small they are.
        constexpr size_t mostPairs = 1 << 14;
        std::vector<const TensorPair*> pairs;
        for (const size_t index : std::span(m_tally.waiting).subspan(m_tally.next) | std::views::take(mostPairs))
            pairs.push_back(&m_paired->pairs[index]);
        m_measuring.start(
            m_paired->sources(), Job::Priority::Background,
            [paired = m_paired, pairs, mayDownload = m_mayDownload](Job job) {
                job.mayDownload = mayDownload;
                return measureBatch(pairs, job);
            },
            [this](const Result<std::vector<PairResult>>& batch) { take(batch); });
    }
    Q_EMIT advanced();
}

void Measuring::take(const Result<std::vector<PairResult>>& batch) {
    if (!batch) {
        m_failure = batch.error().message();
        stop();
        return;
    }
    for (PairResult result : *batch) {
        const size_t index = m_tally.waiting[m_tally.next];
        const TensorPair& pair = m_paired->pairs[index];
        // A lost connection says nothing about a tensor, so the download is offered again.
        if (!result.failure.isEmpty() && downloadOf(*m_paired, pair) > 0) {
            m_failure = result.failure;
            stop();
            return;
        }
        ++m_tally.next;
        if (result.likeness == Likeness::Pending)
            result.likeness = Likeness::NotCompared;
        m_known->remember(*m_paired, pair, result);
        m_tally.totals.add(result);
        m_tally.workDone += workOf(pair);
        m_tally.results[index] = std::move(result);
    }
    readOn();
}

double Measuring::progress() const {
    if (m_tally.work == 0)
        return 0;
    return std::min(1.0,
                    static_cast<double>(m_tally.workDone + m_measuring.done()) / static_cast<double>(m_tally.work));
}

} // namespace ws
