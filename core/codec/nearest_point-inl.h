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
/// The position of the first point that costs least in each lane's list.
template <size_t Width>
HWY_INLINE WordVector cheapestIn(const PointTable& table, const LaneWords& lists, const ByteCosts& costs) {
    const std::span list = table.list(lists[0]);
    std::array<std::array<int, 16>, PointTable::fieldCount> prices;
    for (size_t field = 0; field < prices.size(); ++field) {
        const uint32_t first = costs[2 * field][0];
        const uint32_t second = costs[2 * field + 1][0];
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
    return word(static_cast<int32_t>(position));
}
#else
using Bytes = hn::CappedTag<uint8_t, PointTable::chunkSize>;
using ByteVector = hn::Vec<Bytes>;

constexpr size_t stride = hn::MaxLanes(Bytes());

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

/// What a scan leaves in each byte of a vector: the least cost that it met, and at which step it first did.
struct Scanned {
    ByteVector costs;
    ByteVector steps;
};

template <size_t Width>
HWY_INLINE Scanned scan(std::span<const PointTable::Chunk> list, const ByteCosts& costs, size_t lane) {
    const Bytes bytes;
    std::array<ByteVector, PointTable::fieldCount> prices;
    for (size_t field = 0; field < prices.size(); ++field)
        prices[field] = pricesOf<Width>(costs[2 * field][lane], costs[2 * field + 1][lane]);
    ByteVector least = hn::Set(bytes, 255);
    ByteVector steps = hn::Zero(bytes);
    ByteVector step = hn::Zero(bytes);
    for (const PointTable::Chunk& chunk : list) {
        for (size_t i = 0; i < PointTable::chunkSize; i += stride) {
            const auto price = [&](size_t field) HWY_ATTR {
                return hn::TableLookupBytes(prices[field], hn::Load(bytes, &chunk.fields[field][i]));
            };
            const ByteVector lower = hn::Min(
                least, hn::SaturatedAdd(hn::SaturatedAdd(price(0), price(1)), hn::SaturatedAdd(price(2), price(3))));
            steps = hn::Max(steps, hn::IfThenZeroElse(lower == least, step));
            least = lower;
            step += hn::Set(bytes, 1);
        }
    }
    return {least, steps};
}

/// The position of the first point that costs least in each lane's list.
template <size_t Width>
HWY_INLINE WordVector cheapestIn(const PointTable& table, const LaneWords& lists, const ByteCosts& costs) {
    const hn::Repartition<float, Bytes> quads;
    constexpr size_t quadCount = stride / 4;
    std::array<float, lanes * quadCount> leastCosts;
    std::array<float, lanes * quadCount> steps;
    for (size_t lane = 0; lane < lanes; ++lane) {
        const Scanned scanned = scan<Width>(table.list(lists[lane]), costs, lane);
        hn::StoreU(hn::BitCast(quads, scanned.costs), quads, &leastCosts[lane * quadCount]);
        hn::StoreU(hn::BitCast(quads, scanned.steps), quads, &steps[lane * quadCount]);
    }
    // With each scan's bytes in its own lane, four at a time, all the scans find their least at once.
    Columns<quadCount> costColumns;
    Columns<quadCount> stepColumns;
    loadColumns(leastCosts.data(), costColumns);
    loadColumns(steps.data(), stepColumns);
    const hn::Repartition<uint16_t, Floats> pairs;
    const UnsignedWords keys;
    auto least = hn::Set(keys, UINT32_MAX);
    for (uint32_t quad = 0; quad < quadCount; ++quad) {
        const auto cost = hn::BitCast(pairs, costColumns[quad]);
        const auto step = hn::BitCast(pairs, stepColumns[quad]);
        const std::array both{hn::Or(hn::ShiftLeft<8>(cost), hn::And(step, hn::Set(pairs, 0xFF))),
                              hn::Or(hn::And(cost, hn::Set(pairs, 0xFF00)), hn::ShiftRight<8>(step))};
        // A key has the cost in its top byte, then the step, and the byte's place in the scan's vector at the bottom.
        for (uint32_t odd = 0; odd < 2; ++odd) {
            const auto two = hn::BitCast(keys, both[odd]);
            const auto first = hn::Or(hn::ShiftLeft<16>(two), hn::Set(keys, 4 * quad + odd));
            const auto second = hn::Or(hn::And(two, hn::Set(keys, 0xFFFF0000)), hn::Set(keys, 4 * quad + 2 + odd));
            least = hn::Min(least, hn::Min(first, second));
        }
    }
    const WordVector key = hn::BitCast(Words(), least);
    return hn::And(hn::ShiftRight<16>(key), word(255)) * word(stride) + hn::And(key, word(255));
}
#endif

/// One group of `Width` values in each lane. A cost is their weighted squared error, less that of zeros.
template <size_t Width>
class Group {
public:
    HWY_INLINE Group(const FloatVector* values, const FloatVector* weights, const NibbleTable& levels)
        : m_values(values), m_weights(weights), m_levels(levels) {}

    /// The entries of the points that cost least at `scale`. Bytes only tell apart those that cost less than `known`,
    /// the cost of some point, so the closer that is, the finer the search.
    HWY_INLINE WordVector nearest(const PointTable& table, FloatVector scale, FloatVector known) const {
        LaneWords lists;
        hn::StoreU(pinnedList(scale), Words(), lists.data());
        LaneWords entries;
        hn::StoreU(cheapestIn<Width>(table, lists, byteCosts(scale, known)), Words(), entries.data());
        for (size_t lane = 0; lane < lanes; ++lane)
            entries[lane] = table.entry(lists[lane], entries[lane]);
        return hn::LoadU(Words(), entries.data());
    }

private:
    static constexpr size_t levelCount = PointTable::levelCount(Width);

    HWY_INLINE ByteCosts byteCosts(FloatVector scale, FloatVector known) const {
        std::array<Columns<levelCount>, Width> excesses;
        FloatVector ideal = all(0);
        for (size_t i = 0; i < Width; ++i) {
            const FloatVector square = m_weights[i] * (scale * scale);
            const FloatVector product = m_weights[i] * m_values[i] * (scale * all(-2));
            Columns<levelCount> costs;
            for (size_t level = 0; level < levelCount; ++level)
                costs[level] = hn::MulAdd(square, all(m_levels[level]), product) * all(m_levels[level]);
            FloatVector least = costs[0];
            for (size_t level = 1; level < levelCount; ++level)
                least = hn::Min(least, costs[level]);
            for (size_t level = 0; level < levelCount; ++level)
                excesses[i][level] = costs[level] - least;
            ideal += least;
        }
        // The known point must stay below 255 when each of its costs is rounded up.
        const FloatVector perCost = all(250) / hn::Max(known - ideal, all(1e-20F));
        const auto byteOf = [&](FloatVector excess) HWY_ATTR {
            // The sum's bits are the nearest integer, under a top byte that any shift drops.
            return hn::BitCast(Words(), hn::Min(hn::MulAdd(excess, perCost, all(0x1p23F)), all(0x1p23F + 255)));
        };
        ByteCosts bytes;
        for (size_t index = 0; index < bytes.size(); ++index) {
            const FloatVector* excess = Width == 4 ? &excesses[index / 2][index % 2 * 4] : excesses[index].data();
            WordVector packed = hn::Or(hn::ShiftLeft<8>(byteOf(excess[1])), hn::ShiftLeft<16>(byteOf(excess[2])));
            if constexpr (Width == 4)
                packed = hn::Or(packed, hn::ShiftLeft<24>(byteOf(excess[3])));
            hn::StoreU(hn::Or(packed, hn::And(byteOf(excess[0]), word(255))), Words(), bytes[index].data());
        }
        return bytes;
    }

    /// Of every four values, pins the one that would lose most by leaving its nearest level.
    HWY_INLINE WordVector pinnedList(FloatVector scale) const {
        // The levels are evenly spaced, or nearly.
        const float gap = static_cast<float>(m_levels[levelCount - 1] - m_levels[0]) / (levelCount - 1);
        const FloatVector perGap = all(1) / hn::Max(scale * all(gap), all(1e-12F));
        const FloatVector firstBorder = all(static_cast<float>(m_levels[0]) / gap + 0.5F);
        FloatVector list = all(0);
        for (size_t first = 0; first < Width; first += 4) {
            FloatVector mostLoss = all(-1);
            FloatVector pin = all(0);
            for (size_t i = 0; i < 4; ++i) {
                const FloatVector position = hn::MulSub(m_values[first + i], perGap, firstBorder);
                const FloatVector border = rounded(clamped(position, all(0), all(levelCount - 2)));
                const FloatVector loss = hn::Abs(position - border) * m_weights[first + i];
                const FloatVector level = border + hn::IfThenElseZero(position > border, all(1));
                pin = hn::IfThenElse(loss > mostLoss, level + all(i * levelCount), pin);
                mostLoss = hn::Max(mostLoss, loss);
            }
            list = hn::MulAdd(list, all(PointTable::pinCount(Width)), pin);
        }
        return hn::NearestInt(list);
    }

    const FloatVector* m_values;
    const FloatVector* m_weights;
    const NibbleTable& m_levels;
};

} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
