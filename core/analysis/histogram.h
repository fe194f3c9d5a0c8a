#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace ws {

/// Counts of finite values in equal bins. A bin's width is a power of two and its edges are multiples of that, so
/// histograms of any ranges add up exactly, and one pass over the values is enough.
class Histogram {
public:
    Histogram() = default;

    /// Of `valueAt(0)` to `valueAt(count - 1)`, which lie in [low, high].
    template <typename ValueAt>
    Histogram(double low, double high, size_t count, ValueAt valueAt) : Histogram(low, high) {
        const double inverse = 1 / width();
        const int64_t first = m_first;
        uint64_t* counts = m_counts.data();
        for (size_t i = 0; i < count; ++i) {
            const double position = valueAt(i) * inverse;
            const auto truncated = static_cast<int64_t>(position);
            ++counts[truncated - (position < static_cast<double>(truncated) ? 1 : 0) - first];
        }
    }

    void add(const Histogram& other);

    /// With bins of 2^`exponent`, which are at least as wide as these.
    Histogram coarsened(int exponent) const;

    bool isEmpty() const { return m_counts.empty(); }
    int exponent() const { return m_exponent; }
    double width() const { return std::ldexp(1.0, m_exponent); }
    const std::vector<uint64_t>& counts() const { return m_counts; }
    uint64_t total() const;

    /// Where a bin starts. It holds that value, and not the one where it ends.
    double edge(size_t bin) const { return static_cast<double>(m_first + static_cast<int64_t>(bin)) * width(); }

    /// The narrowest range of whole bins that leaves at most `share` of the values out on each side.
    std::pair<double, double> bulk(double share) const;

private:
    Histogram(double low, double high);

    int64_t last() const { return m_first + std::ssize(m_counts) - 1; }

    int m_exponent = 0;
    int64_t m_first = 0;
    std::vector<uint64_t> m_counts;
};

} // namespace ws
