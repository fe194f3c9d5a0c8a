#include "core/analysis/error_stats.h"

#include "core/base/scratch.h"
#include "core/codec/sums.h"

namespace ws {
namespace {

template <typename Number>
DifferenceSums differencesOf(std::span<const Number> values, const Number* reference, Detail detail) {
    if constexpr (std::is_same_v<Number, float>) {
        if (const auto sums = detail == Detail::QuickFigures ? sumSmallDifferences(values, reference) : std::nullopt)
            return *sums;
    }
    return sumDifferences(values, reference);
}

template <typename Number>
ErrorStats statsOf(std::span<const Number> values, std::span<const Number> reference, Detail detail) {
    ErrorStats stats;
    DifferenceSums sums = differencesOf(values, reference.data(), detail);
    std::vector<Number> finiteValues;
    std::vector<Number> finiteReference;
    if (!std::isfinite(sums.squares)) {
        for (size_t i = 0; i < values.size(); ++i) {
            if (std::isfinite(values[i] - static_cast<double>(reference[i]))) {
                finiteValues.push_back(values[i]);
                finiteReference.push_back(reference[i]);
            } else if (values[i] != reference[i] && !(std::isnan(values[i]) && std::isnan(reference[i]))) {
                stats.unequal = ++stats.unequalNonFinite;
            }
        }
        if (finiteValues.empty())
            return stats;
        values = finiteValues;
        reference = finiteReference;
        sums = sumDifferences(values, reference.data());
    }
    stats.finite = values.size();
    stats.unequal += static_cast<uint64_t>(sums.unequal);
    stats.largest = std::max(std::abs(sums.high), std::abs(sums.low));
    stats.squares = sums.squares;
    stats.valueSquares = sums.valueSquares;
    stats.referenceSquares = sums.referenceSquares;
    stats.products = sums.products;
    if (detail == Detail::WithHistogram) {
        stats.histogram = Histogram(sums.low, sums.high, values.size(),
                                    [=](size_t i) { return values[i] - static_cast<double>(reference[i]); });
    }
    return stats;
}

ErrorStats statsOf(const TensorData& data, const TensorData& referenceData, Tile tile, Detail detail) {
    if (isWide(data.type) || isWide(referenceData.type)) {
        const Scratch<double> values(tile.count);
        const Scratch<double> reference(tile.count);
        readWide(data, tile.first, values.span());
        readWide(referenceData, tile.first, reference.span());
        return statsOf<double>(values.span(), reference.span(), detail);
    }
    const Scratch<float> values(tile.count);
    const Scratch<float> reference(tile.count);
    data.readValues(tile.first, values.span());
    referenceData.readValues(tile.first, reference.span());
    return errorOf(values.span(), reference.span(), detail);
}

} // namespace

double ErrorStats::rmse() const {
    return finite == 0 ? noFigure : std::sqrt(squares / static_cast<double>(finite));
}

double ErrorStats::relativeRmse() const {
    if (std::isinf(referenceSquares))
        return squares == 0 ? 0 : noFigure;
    return squares == 0 ? rmse() : std::sqrt(squares / referenceSquares);
}

double ErrorStats::cosine() const {
    if (squares == 0)
        return finite == 0 ? noFigure : 1;
    return std::clamp(products / std::sqrt(valueSquares) / std::sqrt(referenceSquares), -1.0, 1.0);
}

double ErrorStats::snr() const {
    return 20 * std::log10(1 / relativeRmse());
}

void ErrorStats::add(const ErrorStats& other) {
    finite += other.finite;
    unequal += other.unequal;
    unequalNonFinite += other.unequalNonFinite;
    largest = std::fmax(largest, other.largest);
    squares += other.squares;
    valueSquares += other.valueSquares;
    referenceSquares += other.referenceSquares;
    products += other.products;
    histogram.add(other.histogram);
}

ErrorStats errorOf(std::span<const float> values, std::span<const float> reference, Detail detail) {
    return statsOf(values, reference, detail);
}

ErrorStats errorOf(std::span<const double> values, std::span<const double> reference, Detail detail) {
    return statsOf(values, reference, detail);
}

ErrorStats measureError(const TensorData& values, const TensorData& reference, Extent extent, Detail detail,
                        const Job& job) {
    const Tiling tiles(values.elements(), extent);
    ErrorStats stats{.isSample = tiles.isSample()};
    const auto measureTile = [&](size_t index) {
        ErrorStats part = statsOf(values, reference, tiles[index], detail);
        job.progress->done += tiles[index].count;
        return part;
    };
    reduceInOrder(tiles.size(), job, measureTile, [&](const ErrorStats& part) { stats.add(part); });
    return stats;
}

} // namespace ws
