#pragma once

#include "core/analysis/value_stats.h"

namespace ws {

enum class Detail : uint8_t {
    QuickFigures, ///< to 6 digits, for passes over whole models
    Figures,
    WithHistogram
};

/// How values differ from a reference. The figures and the histogram are of the places where both are finite.
struct ErrorStats {
    bool isSample = false;
    uint64_t finite = 0;
    uint64_t unequal = 0;
    uint64_t unequalNonFinite = 0; ///< of `unequal`: NaN or infinity on one side, and something else on the other
    double largest = noFigure;
    double squares = 0;
    double valueSquares = 0;
    double referenceSquares = 0;
    double products = 0;
    Histogram histogram;
    Histogram closeUp; ///< empty unless someone has asked closeUpOf()

    /// For values that are known to equal their reference without being read.
    static ErrorStats none(uint64_t count) { return {.finite = count, .largest = count > 0 ? 0 : noFigure}; }

    double rmse() const;

    /// ‖values − reference‖ / ‖reference‖
    double relativeRmse() const;
    double cosine() const;

    /// Signal to noise, in decibels.
    double snr() const;

    void add(const ErrorStats& other);
};

ErrorStats errorOf(std::span<const float> values, std::span<const float> reference, Detail detail);

ErrorStats errorOf(std::span<const double> values, std::span<const double> reference, Detail detail);

/// The two have equally many values.
ErrorStats measureError(const TensorData& values, const TensorData& reference, Extent extent, Detail detail,
                        const Job& job);

} // namespace ws
