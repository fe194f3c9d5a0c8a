#pragma once

#include "core/analysis/comparison.h"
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

/// One side of a comparison.
struct ComparedSide {
    ModelPtr shown;   ///< with its pending changes
    ModelPtr onDisk;  ///< as its files have it
    QString whyStale; ///< set when another program has changed those since

    bool hasChanges() const { return shown != onDisk; }
    bool operator==(const ComparedSide&) const = default;
};

/// A document against its reference. The results arrive in the order of the pairs, and are kept until a side changes.
class Comparison : public QObject {
    Q_OBJECT

public:
    /// Without a chosen reference, a model with pending changes is compared with its own files.
    void setSides(const ComparedSide& subject, const ComparedSide& chosen);

    /// Leaves out the pending changes of both sides.
    void setAsOnDisk(bool isAsOnDisk);
    bool isAsOnDisk() const { return m_isAsOnDisk; }
    bool eitherHasChanges() const { return m_subject.hasChanges() || m_chosen.hasChanges(); }

    /// The two models that are compared. chosen() is null where reference() is the model's own files.
    const ModelPtr& model() const;
    const ModelPtr& chosen() const { return m_isAsOnDisk ? m_chosen.onDisk : m_chosen.shown; }
    ModelPtr reference() const;

    /// These say which side has its pending changes, and which leaves them out.
    QString modelLabel() const;
    QString referenceLabel() const;

    /// Why a side is no longer what its files hold, or nothing.
    QString whyStale() const { return m_subject.whyStale.isEmpty() ? m_chosen.whyStale : m_subject.whyStale; }

    /// Null until the tensors are paired.
    const PairedModelsPtr& paired() const { return m_paired; }

    /// One for each pair.
    const std::vector<PairResult>& results() const { return m_results; }
    const ComparisonTotals& totals() const { return m_totals; }
    const QString& failure() const { return m_failure; }

    /// Goes on from where it stopped.
    void measure();
    void stop();
    bool isMeasuring() const { return m_measuring.isRunning(); }
    bool isStopped() const { return m_isStopped; }
    bool isComplete() const { return m_paired && m_measured == m_results.size(); }
    double progress() const;

Q_SIGNALS:
    /// paired() is different, and the results start again.
    void restarted();

    /// There are more results, or measuring has started or ended.
    void advanced();

private:
    void restart();
    void take(const Result<std::vector<PairResult>>& batch);

    ComparedSide m_subject;
    ComparedSide m_chosen;
    bool m_isAsOnDisk = false;
    PairedModelsPtr m_paired;
    std::vector<PairResult> m_results;
    ComparisonTotals m_totals;
    QString m_failure;
    size_t m_measured = 0;
    uint64_t m_workDone = 0;
    bool m_isStopped = false;
    LatestRequest m_pairing;
    LatestJob m_measuring;
};

} // namespace ws
