#pragma once

#include "core/analysis/error_stats.h"
#include "core/analysis/pairing.h"

namespace ws {

struct PairResult {
    Likeness likeness = Likeness::Pending;
    std::optional<ErrorStats> error; ///< without a histogram; absent where there are no values to compare
    QString failure;                 ///< why the values could not be read
    bool isRounded = false;          ///< as Likeness::Rounded, but also of the rows that tensors of two shapes share

    /// Whether a value differs by more than rounding.
    bool hasChangedValues() const { return error && error->unequal > 0 && !isRounded; }

    /// Orders results from the best to the worst: the relative RMSE, or infinity if a value turned into NaN or
    /// infinity, or -1 if nothing was measured.
    double badness() const;
};

/// The pair's note, and what its figures leave out.
QString noteOn(const TensorPair& pair, const PairResult& result);

/// How much progress measuring it makes.
uint64_t workOf(const TensorPair& pair);

/// How many bytes measuring it may fetch from a server.
uint64_t downloadOf(const Pairing& pairing, const TensorPair& pair);

/// The sum of a comparison so far.
struct ComparisonTotals {
    std::map<Likeness, uint64_t> counts;
    ErrorStats error;   ///< of the tensors that differ, if only by rounding
    ErrorStats changes; ///< the same without those that are equal after rounding

    void add(const PairResult& result);
    bool areAllIdentical() const;

    /// "3 different, 270 identical"
    QString summary() const;
};

/// The caution that goes with any comparison.
QString errorIsNotQualityText();

} // namespace ws
