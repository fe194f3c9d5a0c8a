#pragma once

#include <cstddef>
#include <optional>
#include <span>

/// Vector kernels that add values up, in doubles. A value that is not finite makes a sum not finite.
namespace ws {

struct ValueSums {
    double low = 0;
    double high = 0;
    double sum = 0;     ///< of the distances from the first value, which keeps a small deviation exact
    double squares = 0; ///< likewise
    double zeros = 0;
};

struct DifferenceSums {
    double low = 0; ///< of the differences
    double high = 0;
    double squares = 0;
    double valueSquares = 0;
    double referenceSquares = 0;
    double products = 0;
    double unequal = 0;
};

// There is at least one value.
ValueSums sumValues(std::span<const float> values);
ValueSums sumValues(std::span<const double> values);
DifferenceSums sumDifferences(std::span<const float> values, const float* reference);
DifferenceSums sumDifferences(std::span<const double> values, const double* reference);

/// The same to 6 digits in a third of the time, by adding short runs in single precision. `unequal` is exact. Nothing
/// where that precision might not do: for values that are far from their reference, huge, tiny or not finite.
std::optional<DifferenceSums> sumSmallDifferences(std::span<const float> values, const float* reference);

/// The largest magnitude among the finite values, or 0.
float largestFinite(std::span<const float> values);

} // namespace ws
