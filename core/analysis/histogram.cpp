#include "core/analysis/histogram.h"

#include <algorithm>
#include <numeric>

namespace ws {
namespace {

constexpr int64_t mostBins = 2048;

int64_t halved(int64_t bin, int times) {
    return bin >> std::min(times, 63);
}

} // namespace

Histogram::Histogram(double low, double high) {
    int magnitude = 0;
    int span = 0;
    std::frexp(std::max(-low, high), &magnitude);
    std::frexp(high / mostBins - low / mostBins, &span);
    // Zeros alone fit any width, so they must not widen the bins that they are added to.
    constexpr int finest = -1000;
    m_exponent = std::max({low == high ? finest : span, low == 0 && high == 0 ? finest : magnitude - 30, finest});
    m_first = static_cast<int64_t>(std::floor(low / width()));
    m_counts.resize(static_cast<int64_t>(std::floor(high / width())) - m_first + 1);
}

void Histogram::add(const Histogram& other) {
    if (isEmpty() || other.isEmpty()) {
        *this = isEmpty() ? other : *this;
        return;
    }
    Histogram sum;
    sum.m_exponent = std::max(m_exponent, other.m_exponent) - 1;
    int64_t sumLast = 0;
    do {
        const int ours = ++sum.m_exponent - m_exponent;
        const int theirs = sum.m_exponent - other.m_exponent;
        sum.m_first = std::min(halved(m_first, ours), halved(other.m_first, theirs));
        sumLast = std::max(halved(last(), ours), halved(other.last(), theirs));
    } while (sumLast - sum.m_first > mostBins);
    sum.m_counts.resize(sumLast - sum.m_first + 1);
    for (const Histogram* part : {&std::as_const(*this), &other}) {
        for (int64_t bin = part->m_first; bin <= part->last(); ++bin)
            sum.m_counts[halved(bin, sum.m_exponent - part->m_exponent) - sum.m_first] +=
                part->m_counts[bin - part->m_first];
    }
    *this = std::move(sum);
}

Histogram Histogram::coarsened(int exponent) const {
    Histogram result;
    if (!isEmpty()) {
        result.m_exponent = exponent;
        result.m_first = halved(m_first, exponent - m_exponent);
        result.m_counts = {0};
        result.add(*this);
    }
    return result;
}

uint64_t Histogram::total() const {
    return std::reduce(m_counts.begin(), m_counts.end());
}

std::pair<double, double> Histogram::bulk(double share) const {
    const auto allowed = static_cast<uint64_t>(share * static_cast<double>(total()));
    const auto binsLeftOut = [allowed](const auto& bin, const auto& end) {
        uint64_t sum = 0;
        return std::find_if(bin, end, [&](uint64_t count) { return (sum += count) > allowed; }) - bin;
    };
    return {edge(binsLeftOut(m_counts.begin(), m_counts.end())),
            edge(m_counts.size() - binsLeftOut(m_counts.rbegin(), m_counts.rend()))};
}

} // namespace ws
