// Finds the point of a codebook with the least weighted error. What each level would cost each value is rounded to a
// byte, so that four shuffles and three sums price 32 points.

#if defined(WS_NEAREST_POINT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WS_NEAREST_POINT_INL_H
#undef WS_NEAREST_POINT_INL_H
#else
#define WS_NEAREST_POINT_INL_H
#endif

#include "core/codec/bit_fields.h"
#include "core/codec/blocks.h"
#include "core/codec/lanes-inl.h"
#include "core/codec/point_table.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {

using LaneWords = std::array<int32_t, lanes>;

/// For each lane, eight words that hold a byte for each level of each of a point's values.
using ByteCosts = std::array<LaneWords, 8>;

#if HWY_TARGET == HWY_SCALAR
/// The position in `list` of the first point that costs least.
template <size_t Width>
HWY_INLINE size_t cheapestIn(std::span<const PointTable::Chunk> list, const ByteCosts& costs, size_t lane) {
    std::array<std::array<int, 16>, PointTable::fieldCount> prices;
    for (size_t field = 0; field < prices.size(); ++field) {
        const uint32_t first = costs[2 * field][lane];
        const uint32_t second = costs[2 * field + 1][lane];
        for (size_t code = 0; code < 16; ++code) {
            prices[field][code] = Width == 4 ? bitField(code < 4 ? first : second, code % 4, 8)
                                             : bitField(first, code % 4, 8) + bitField(second, code / 4, 8);
        }
    }
    int least = 255;
    size_t position = 0;
    for (size_t chunk = 0; chunk < list.size(); ++chunk) {
        const auto& [a, b, c, d] = list[chunk].fields;
        for (size_t i = 0; i < PointTable::chunkSize; ++i) {
            if (const int cost = prices[0][a[i]] + prices[1][b[i]] + prices[2][c[i]] + prices[3][d[i]]; cost < least) {
                least = cost;
                position = chunk * PointTable::chunkSize + i;
            }
        }
    }
    return position;
}
#else
using Bytes = hn::CappedTag<uint8_t, PointTable::chunkSize>;
using ByteVector = hn::Vec<Bytes>;

/// What each code of a field costs, in every 128 bits.
template <size_t Width>
HWY_INLINE ByteVector pricesOf(int32_t firstWord, int32_t secondWord) {
    const Bytes bytes;
    const hn::Repartition<int32_t, Bytes> words;
    const auto first = hn::Set(words, firstWord);
    const auto second = hn::Set(words, secondWord);
    if constexpr (Width == 4) {
        return hn::BitCast(bytes, hn::InterleaveLower(words, first, second));
    } else {
        alignas(16) static constexpr std::array<uint8_t, 16> upper{0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
        return hn::SaturatedAdd(hn::BitCast(bytes, first),
                                hn::TableLookupBytes(hn::BitCast(bytes, second), hn::LoadDup128(bytes, upper.data())));
    }
}

/// The least of the numbers whose bytes are, from the highest, a lane of `costs`, that of `steps`, 0 and its index.
HWY_INLINE uint32_t leastKey(ByteVector costs, ByteVector steps) {
    const Bytes bytes;
    const hn::Repartition<uint16_t, Bytes> pairs;
    const hn::Repartition<uint32_t, Bytes> keys;
    alignas(32) static constexpr std::array<uint8_t, 32> counting{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                                  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                                  22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    const ByteVector indices = hn::Load(bytes, counting.data());
    const std::array high{hn::InterleaveLower(bytes, steps, costs), hn::InterleaveUpper(bytes, steps, costs)};
    const std::array low{hn::InterleaveLower(bytes, indices, hn::Zero(bytes)),
                         hn::InterleaveUpper(bytes, indices, hn::Zero(bytes))};
    std::array<hn::Vec<decltype(keys)>, 2> least;
    for (size_t half = 0; half < 2; ++half) {
        const auto lower = hn::BitCast(pairs, low[half]);
        const auto higher = hn::BitCast(pairs, high[half]);
        least[half] = hn::Min(hn::BitCast(keys, hn::InterleaveLower(pairs, lower, higher)),
                              hn::BitCast(keys, hn::InterleaveUpper(pairs, lower, higher)));
    }
    return hn::GetLane(hn::MinOfLanes(keys, hn::Min(least[0], least[1])));
}

/// The position in `list` of the first point that costs least.
template <size_t Width>
HWY_INLINE size_t cheapestIn(std::span<const PointTable::Chunk> list, const ByteCosts& costs, size_t lane) {
    const Bytes bytes;
    constexpr size_t stride = hn::MaxLanes(Bytes());
    std::array<ByteVector, PointTable::fieldCount> prices;
    for (size_t field = 0; field < prices.size(); ++field)
        prices[field] = pricesOf<Width>(costs[2 * field][lane], costs[2 * field + 1][lane]);
    ByteVector least = hn::Set(bytes, 255);
    ByteVector steps = hn::Zero(bytes);
    ByteVector step = hn::Zero(bytes);
    for (const PointTable::Chunk& chunk : list) {
        for (size_t i = 0; i < PointTable::chunkSize; i += stride) {
            ByteVector cost = hn::TableLookupBytes(prices[0], hn::Load(bytes, &chunk.fields[0][i]));
            for (size_t field = 1; field < prices.size(); ++field) {
                const ByteVector codes = hn::Load(bytes, &chunk.fields[field][i]);
                cost = hn::SaturatedAdd(cost, hn::TableLookupBytes(prices[field], codes));
            }
            const ByteVector lower = hn::Min(least, cost);
            steps = hn::Max(steps, hn::IfThenZeroElse(lower == least, step));
            least = lower;
            step += hn::Set(bytes, 1);
        }
    }
    const uint32_t key = leastKey(least, steps);
    return bitField(key, 2, 8) * stride + bitField(key, 0, 8);
}
#endif

/// One group of `Width` values in each lane, and what each level would cost each of them at one scale. A cost is the
/// weighted squared error, less that of a zero.
template <size_t Width>
class LevelCosts {
public:
    HWY_INLINE LevelCosts(const FloatVector* weights, const FloatVector* weightedValues, const NibbleTable& levels,
                          FloatVector scale) {
        for (size_t i = 0; i < Width; ++i) {
            const FloatVector square = weights[i] * (scale * scale);
            const FloatVector product = weightedValues[i] * (scale * all(-2));
            for (size_t level = 0; level < levelCount; ++level)
                m_costs[i][level] = hn::MulAdd(square, all(levels[level]), product) * all(levels[level]);
            m_least[i] = m_costs[i][0];
            for (size_t level = 1; level < levelCount; ++level)
                m_least[i] = hn::Min(m_least[i], m_costs[i][level]);
        }
    }

    /// The entries of the cheapest points. Bytes only tell apart the points that cost less than `known`, the cost of
    /// some point, so the closer that is, the finer the search.
    HWY_INLINE WordVector nearest(const PointTable& table, FloatVector known) const {
        const ByteCosts costs = inBytes(known);
        LaneWords lists{};
        if (table.hasPins())
            hn::StoreU(pinnedList(), Words(), lists.data());
        LaneWords entries;
        for (size_t lane = 0; lane < lanes; ++lane)
            entries[lane] = table.entry(lists[lane], cheapestIn<Width>(table.list(lists[lane]), costs, lane));
        return hn::LoadU(Words(), entries.data());
    }

private:
    static constexpr size_t levelCount = PointTable::levelCount(Width);

    HWY_INLINE ByteCosts inBytes(FloatVector known) const {
        FloatVector ideal = m_least[0];
        for (size_t i = 1; i < Width; ++i)
            ideal += m_least[i];
        // The known point must stay below 255 when each of its costs is rounded up.
        const FloatVector perCost = all(250) / hn::Max(known - ideal, all(1e-20F));
        ByteCosts bytes;
        for (size_t index = 0; index < bytes.size(); ++index) {
            const size_t i = index * Width / bytes.size();
            const size_t firstLevel = Width == 4 ? index % 2 * 4 : 0;
            WordVector packed = word(0);
            for (size_t level = std::min(firstLevel + 4, levelCount); level-- > firstLevel;) {
                const FloatVector excess = hn::Min((m_costs[i][level] - m_least[i]) * perCost, all(255));
                packed = hn::Or(hn::ShiftLeft<8>(packed), hn::NearestInt(excess));
            }
            hn::StoreU(packed, Words(), bytes[index].data());
        }
        return bytes;
    }

    /// Of every four values, pins the one that would lose most by leaving its nearest level.
    HWY_INLINE WordVector pinnedList() const {
        FloatVector list = all(0);
        for (size_t first = 0; first < Width; first += 4) {
            FloatVector mostLoss = all(-1);
            FloatVector pin = all(0);
            for (size_t position = 0; position < 4; ++position) {
                const auto& costs = m_costs[first + position];
                FloatVector least = costs[0];
                FloatVector second = all(std::numeric_limits<float>::max());
                FloatVector nearest = all(position * levelCount);
                for (size_t level = 1; level < levelCount; ++level) {
                    nearest = hn::IfThenElse(costs[level] < least, all(position * levelCount + level), nearest);
                    second = hn::Min(second, hn::Max(least, costs[level]));
                    least = hn::Min(least, costs[level]);
                }
                pin = hn::IfThenElse(second - least > mostLoss, nearest, pin);
                mostLoss = hn::Max(mostLoss, second - least);
            }
            list = hn::MulAdd(list, all(PointTable::pinCount(Width)), pin);
        }
        return hn::NearestInt(list);
    }

    std::array<std::array<FloatVector, levelCount>, Width> m_costs;
    Columns<Width> m_least;
};

} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
