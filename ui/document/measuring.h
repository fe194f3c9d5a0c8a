#pragma once

#include "core/analysis/known_results.h"
#include "core/audit/checkpoint.h"
#include "ui/document/latest_job.h"

namespace ws {

/// A pairing, with the look-ups that the views need.
struct PairedModels : Pairing {
    std::vector<const TensorPair*> byPosition; ///< for each of Model::tensors; null for an NVFP4 scale
    std::vector<size_t> nameRanks;             ///< for each pair
    uint64_t work = 0;

    size_t indexOf(const TensorPair& pair) const { return &pair - pairs.data(); }
    Sources sources() const { return {model, reference}; }
};

using PairedModelsPtr = std::shared_ptr<const PairedModels>;

/// This takes time in proportion to the number of tensors.
PairedModelsPtr pairUp(const ModelPtr& model, const ModelPtr& reference);

/// The one pass over the values of two checkpoints, whose results both Compare and Audit show. It reads no pair whose
/// result is known, and nothing from a server before download().
class Measuring : public QObject {
    Q_OBJECT

public:
    explicit Measuring(std::shared_ptr<KnownResults> known) : m_known(std::move(known)) {}

    /// Pairs them, unless one is null.
    void setCheckpoints(const CheckpointPtr& ours, const CheckpointPtr& theirs);
    const CheckpointPtr& ours() const { return m_ours; }
    const CheckpointPtr& theirs() const { return m_theirs; }
    const std::shared_ptr<KnownResults>& known() const { return m_known; }

    /// Null until the tensors are paired.
    const PairedModelsPtr& paired() const { return m_paired; }

    /// One for each pair.
    const std::vector<PairResult>& results() const { return m_tally.results; }
    const ComparisonTotals& totals() const { return m_tally.totals; }
    virtual QString failure() const { return m_failure; }

    /// Goes on from where it stopped, as soon as the tensors are paired.
    void measure();
    void stop();

    /// Measures the pairs on a server too. The leave holds through edits, until stop() or other files.
    void download();
    bool mayDownload() const { return m_mayDownload; }

    /// At most this much is still to be fetched by download().
    uint64_t bytesToDownload() const { return m_tally.bytesToDownload; }

    bool isMeasuring() const { return m_measuring.isRunning(); }
    bool isWanted() const { return m_isWanted; }
    bool isStopped() const { return m_isStopped; }

    /// Whether every pair that may be read has its result.
    bool isComplete() const { return m_paired && m_tally.next == m_tally.waiting.size(); }
    double progress() const;

Q_SIGNALS:
    /// paired() is different, and so are the results.
    void restarted();

    /// There are more results, or measuring has started or ended.
    void advanced();

protected:
    /// Forgets measure() and stop(), so that reading waits until someone asks again.
    void rest() { m_isWanted = m_isStopped = false; }

private:
    /// The results so far, and what is left to do.
    struct Tally {
        std::vector<PairResult> results;
        ComparisonTotals totals;
        std::vector<size_t> waiting; ///< pairs to read, of which those before `next` are done
        size_t next = 0;
        uint64_t work = 0;
        uint64_t workDone = 0;
        uint64_t bytesToDownload = 0;

        static Tally of(const Pairing& pairing, KnownResults& known, bool mayDownload);
    };

    QStringList files() const;
    void readOn();
    void take(const Result<std::vector<PairResult>>& batch);

    std::shared_ptr<KnownResults> m_known;
    CheckpointPtr m_ours;
    CheckpointPtr m_theirs;
    PairedModelsPtr m_paired;
    Tally m_tally;
    QString m_failure;
    QStringList m_agreedFiles; ///< those of both sides when download() was called
    bool m_mayDownload = false;
    bool m_isWanted = false;
    bool m_isStopped = false;
    LatestRequest m_pairing;
    LatestJob m_measuring;
};

} // namespace ws
