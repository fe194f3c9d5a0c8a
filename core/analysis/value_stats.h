#pragma once

#include "core/analysis/histogram.h"
#include "core/analysis/tiles.h"

#include <limits>

namespace ws {

/// A figure that has no meaning for the values at hand.
constexpr double noFigure = std::numeric_limits<double>::quiet_NaN();

/// The figures and the histogram are of the finite values.
struct ValueStats {
    bool isSample = false;
    uint64_t finite = 0;
    uint64_t zeros = 0;
    uint64_t nans = 0;
    uint64_t infinities = 0;
    double minimum = noFigure;
    double maximum = noFigure;
    double mean = noFigure;
    double squaredDeviations = 0;
    Histogram histogram;
    Histogram closeUp; ///< empty unless someone has asked closeUpOf()

    uint64_t count() const { return finite + nans + infinities; }

    /// The standard deviation of a population, as numpy's `std`.
    double deviation() const { return std::sqrt(squaredDeviations / static_cast<double>(finite)); }

    void add(const ValueStats& other);
};

/// Adds the number of values that it reads to the job's progress, as every analysis does.
ValueStats measureValues(const TensorData& data, Extent extent, const Job& job);

/// The share of the values at either end that a linear histogram may leave out.
constexpr double tailShare = 0.0005;

/// Finer bins for the bulk of the values, if outliers have squeezed it into a few bins of `whole`; else nothing. The
/// outliers are counted in its first and last bins.
Histogram closeUpOf(const TensorData& data, const Histogram& whole, Extent extent, const Job& job);

} // namespace ws
