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

/// A document against its reference. The results arrive in the order of the pairs, and are kept until a side changes.
class Comparison : public QObject {
    Q_OBJECT

public:
    /// `original` is the model as its files have it.
    void setModel(ModelPtr model, ModelPtr original);

    /// Without a chosen reference, a model with pending changes is compared with its original.
    void choose(ModelPtr reference, const QString& label);

    bool hasChanges() const { return m_model != m_original; }
    const ModelPtr& chosen() const { return m_chosen; }
    ModelPtr reference() const;
    QString referenceLabel() const;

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

    ModelPtr m_model;
    ModelPtr m_original;
    ModelPtr m_chosen;
    QString m_chosenLabel;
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
