#pragma once

#include "core/analysis/error_stats.h"
#include "core/analysis/pairing.h"

namespace ws {

struct PairResult {
    Likeness likeness = Likeness::Pending;
    std::optional<ErrorStats> error; ///< without a histogram; absent where there are no values to compare
    QString failure;                 ///< why the values could not be read
    bool isRounded = false;          ///< the values differ, but are the reference's rounded to the stored float type

    /// Orders results from the best to the worst: the relative RMSE, or infinity if a value turned into NaN or
    /// infinity, or -1 if nothing was measured.
    double badness() const;
};

/// The pair's note, and what its figures leave out.
QString noteOn(const TensorPair& pair, const PairResult& result);

/// How much progress measuring it makes.
uint64_t workOf(const TensorPair& pair);

/// The sum of a comparison so far.
struct ComparisonTotals {
    std::map<Likeness, uint64_t> counts;
    ErrorStats error; ///< of the tensors that differ

    void add(const PairResult& result);
    bool areAllIdentical() const;

    /// "3 different, 270 identical"
    QString summary() const;
};

/// The caution that goes with any comparison.
QString errorIsNotQualityText();

} // namespace ws
