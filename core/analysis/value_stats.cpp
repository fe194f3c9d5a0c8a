#include "core/analysis/value_stats.h"

#include "core/base/scratch.h"
#include "core/codec/sums.h"

namespace ws {
namespace {

template <typename Number>
ValueStats statsOf(std::span<Number> values) {
    ValueStats stats;
    ValueSums sums = sumValues(values);
    if (!std::isfinite(sums.squares)) {
        stats.nans = std::ranges::count_if(values, [](Number value) { return std::isnan(value); });
        stats.infinities =
            std::ranges::remove_if(values, [](Number value) { return !std::isfinite(value); }).size() - stats.nans;
        values = values.first(values.size() - stats.count());
        if (values.empty())
            return stats;
        sums = sumValues(values);
    }
    const auto count = static_cast<double>(values.size());
    stats.finite = values.size();
    stats.zeros = static_cast<uint64_t>(sums.zeros);
    stats.minimum = sums.low;
    stats.maximum = sums.high;
    stats.mean = values.front() + sums.sum / count;
    stats.squaredDeviations = std::max(sums.squares - sums.sum / count * sums.sum, 0.0);
    stats.histogram = Histogram(sums.low, sums.high, values.size(), [values](size_t i) -> double { return values[i]; });
    return stats;
}

ValueStats statsOf(const TensorData& data, Tile tile) {
    if (isWide(data.type)) {
        const Scratch<double> values(tile.count);
        readWide(data, tile.first, values.span());
        return statsOf(values.span());
    }
    const Scratch<float> values(tile.count);
    data.readValues(tile.first, values.span());
    return statsOf(values.span());
}

Histogram histogramWithin(const TensorData& data, double low, double high, Extent extent, const Job& job) {
    const Tiling tiles(data.elements(), extent);
    Histogram sum;
    const auto count = [&](size_t index) {
        const Scratch<float> values(tiles[index].count);
        data.readValues(tiles[index].first, values.span());
        const auto rest = std::ranges::remove_if(values.span(), [](float value) { return !std::isfinite(value); });
        return Histogram(low, high, tiles[index].count - rest.size(),
                         [&](size_t i) { return std::clamp<double>(values[i], low, high); });
    };
    reduceInOrder(tiles.size(), job, count, [&](const Histogram& part) { sum.add(part); });
    return sum;
}

bool isSqueezed(const Histogram& histogram) {
    const auto [low, high] = histogram.bulk(tailShare);
    return high - low < 100 * histogram.width();
}

} // namespace

Histogram closeUpOf(const TensorData& data, const Histogram& whole, Extent extent, const Job& job) {
    if (whole.counts().size() < 2 || !isSqueezed(whole))
        return {};
    // Samples find the range. Each round narrows it several hundred times, unless the bulk is one value.
    Histogram narrowed = whole;
    for (int round = 0; round < 8; ++round) {
        const auto [low, high] = narrowed.bulk(tailShare / 2);
        const double margin = (high - low) / 2;
        narrowed = histogramWithin(data, low - margin, high + margin, Extent::Sample, job);
        if (narrowed.total() == 0)
            break;
        if (!isSqueezed(narrowed))
            return extent == Extent::Sample ? narrowed
                                            : histogramWithin(data, low - margin, high + margin, extent, job);
    }
    return {};
}

void ValueStats::add(const ValueStats& other) {
    if (finite == 0) {
        mean = other.mean;
    } else if (other.finite > 0) {
        const double share = static_cast<double>(other.finite) / static_cast<double>(finite + other.finite);
        const double gap = other.mean - mean;
        mean += gap * share;
        squaredDeviations += gap * gap * share * static_cast<double>(finite);
    }
    squaredDeviations += other.squaredDeviations;
    minimum = std::fmin(minimum, other.minimum);
    maximum = std::fmax(maximum, other.maximum);
    finite += other.finite;
    zeros += other.zeros;
    nans += other.nans;
    infinities += other.infinities;
    histogram.add(other.histogram);
}

ValueStats measureValues(const TensorData& data, Extent extent, const Job& job) {
    const Tiling tiles(data.elements(), extent);
    ValueStats stats{.isSample = tiles.isSample()};
    reduceInOrder(
        tiles.size(), job, [&](size_t index) { return statsOf(data, tiles[index]); },
        [&](const ValueStats& part) {
            stats.add(part);
            job.progress->done += part.count();
        });
    return stats;
}

} // namespace ws
