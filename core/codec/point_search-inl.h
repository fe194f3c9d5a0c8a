// The points that a sub-block's groups of values have been given at the scales tried so far. Any point's error is a
// parabola in the scale, so two sums say how it would do at every other scale.

#if defined(WS_POINT_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WS_POINT_SEARCH_INL_H
#undef WS_POINT_SEARCH_INL_H
#else
#define WS_POINT_SEARCH_INL_H
#endif

#include "core/codec/fit_codebook.h"
#include "core/codec/nearest_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {

/// Weighted sums over some levels: of their squares, and of their products with the values.
struct Parabola {
    FloatVector squares;
    FloatVector products;

    /// The weighted squared error, less that of zeros.
    HWY_INLINE FloatVector costAt(FloatVector scale) const {
        return hn::MulSub(squares, scale, products + products) * scale;
    }

    HWY_INLINE FloatVector bestScale() const { return hn::Max(products / squares, all(0)); }
};

/// One sub-block of `Size` values in each lane.
template <size_t Size, size_t Width>
class PointSearch {
public:
    static constexpr size_t groups = Size / Width;

    /// The best of the points found, at one scale.
    struct Choice {
        Parabola sums;
        std::array<WordVector, groups> entries; ///< as in PointTable, and negative for a shift down
    };

    HWY_INLINE void load(const fit::Codebook& type, const PointTable& table, const float* values,
                         const float* weights) {
        m_type = &type;
        m_table = &table;
        m_shifts = type.hasShift() ? 2 : 1;
        m_found = 0;
        loadColumns(values, m_values);
        loadColumns(weights, m_weights);
        if (!type.hasShift())
            takeOutSigns();
        addSmallestPoint();
    }

    /// Puts the values' RMS at that of a usual point, unless that would leave the top level unused.
    HWY_INLINE FloatVector likelyScale() const {
        FloatVector total = all(0);
        FloatVector squares = all(0);
        FloatVector largest = all(0);
        for (size_t i = 0; i < Size; ++i) {
            total += m_weights[i];
            squares = hn::MulAdd(m_values[i] * m_weights[i], m_values[i], squares);
            largest = hn::Max(largest, hn::Abs(m_values[i]));
        }
        const float top = m_levels[0][m_type->levels.size() - 1];
        const float usual = top * (m_type->hasShift() ? 0.74F : 0.475F);
        return hn::Min(hn::Sqrt(squares / total) / all(usual), largest / all(top));
    }

    /// The signs of eight values, which must not have shifts.
    HWY_INLINE WordVector signs(size_t octet) const { return m_signs[octet]; }

    /// Adds each group's nearest point at `scale`. A rough search gives both shifts the points of the first.
    void searchAt(FloatVector scale, bool isRough = false) {
        const size_t searched = isRough ? 1 : m_shifts;
        std::array<std::array<WordVector, 2>, groups> entries;
        for (size_t group = 0; group < groups; ++group) {
            for (size_t shift = 0; shift < searched; ++shift) {
                FloatVector known = m_points[group][shift].sums.costAt(scale);
                for (size_t index = shift + m_shifts; index < m_found; index += m_shifts)
                    known = hn::Min(known, m_points[group][index].sums.costAt(scale));
                const Group<Width> values(&m_values[group * Width], &m_weights[group * Width], m_levels[shift]);
                entries[group][shift] = values.nearest(*m_table, scale, known);
            }
        }
        // A loop of its own, which need not wait for each search's result.
        for (size_t group = 0; group < groups; ++group) {
            for (size_t shift = 0; shift < m_shifts; ++shift)
                add(group, shift, entries[group][shift % searched]);
        }
        m_found += m_shifts;
    }

    Choice choiceAt(FloatVector scale) const {
        if (m_type->signs != fit::Signs::ShiftOfSubBlock)
            return choiceAmong(0, 1, scale);
        Choice up = choiceAmong(0, 2, scale);
        const Choice down = choiceAmong(1, 2, scale);
        const auto isDown = down.sums.costAt(scale) < up.sums.costAt(scale);
        up.sums = {hn::IfThenElse(isDown, down.sums.squares, up.sums.squares),
                   hn::IfThenElse(isDown, down.sums.products, up.sums.products)};
        for (size_t group = 0; group < groups; ++group)
            up.entries[group] = hn::IfThenElse(hn::RebindMask(Words(), isDown), down.entries[group], up.entries[group]);
        return up;
    }

private:
    struct Point {
        Parabola sums;
        WordVector entry;
    };

    /// Leaves magnitudes. Where the number of negatives must be even, the value that loses least gets the wrong sign.
    HWY_INLINE void takeOutSigns() {
        for (size_t octet = 0; octet < Size / 8; ++octet) {
            FloatVector* values = &m_values[8 * octet];
            const FloatVector* weights = &m_weights[8 * octet];
            WordVector signs = word(0);
            WordVector parity = word(0);
            WordVector cheapest = word(1);
            FloatVector least = hn::Abs(values[0]) * weights[0];
            for (size_t i = 0; i < 8; ++i) {
                const WordVector negative = hn::BroadcastSignBit(hn::BitCast(Words(), values[i]));
                signs = hn::Or(signs, hn::And(negative, word(1 << i)));
                parity = hn::Xor(parity, negative);
                values[i] = hn::Abs(values[i]);
                const FloatVector loss = values[i] * weights[i];
                cheapest = hn::IfThenElse(hn::RebindMask(Words(), loss < least), word(1 << i), cheapest);
                least = hn::Min(least, loss);
            }
            const WordVector flipped = m_type->signs == fit::Signs::Even ? hn::And(parity, cheapest) : word(0);
            m_signs[octet] = hn::Xor(signs, flipped);
            for (size_t i = 0; i < 8; ++i) {
                const auto isFlipped = hn::RebindMask(Floats(), flipped == word(1 << i));
                values[i] = hn::IfThenElse(isFlipped, hn::Neg(values[i]), values[i]);
            }
        }
    }

    /// Gives the first search a point to beat.
    HWY_INLINE void addSmallestPoint() {
        const uint16_t smallest = m_type->hasShift() ? 0x5555 : 0;
        const size_t index = std::ranges::lower_bound(m_type->points, smallest) - m_type->points.begin();
        for (size_t shift = 0; shift < m_shifts; ++shift) {
            m_levels[shift] = {};
            for (size_t i = 0; i < m_type->levels.size(); ++i) {
                const int8_t level = m_type->levels[i];
                m_levels[shift][i] = m_type->hasShift() ? static_cast<int8_t>(8 * level + (shift ? -1 : 1)) : level;
            }
            for (size_t group = 0; group < groups; ++group)
                add(group, shift, word(PointTable::entryOf(index, smallest)));
        }
        m_found = m_shifts;
    }

    HWY_INLINE void add(size_t group, size_t shift, WordVector entry) {
        constexpr int bits = PointTable::levelBits(Width);
        Parabola sums{all(0), all(0)};
        WordVector rest = entry;
        for (size_t i = 0; i < Width; ++i) {
            const FloatVector level = lookUp(m_levels[shift], hn::And(rest, word((1 << bits) - 1)));
            const FloatVector weighted = level * m_weights[group * Width + i];
            sums.squares = hn::MulAdd(weighted, level, sums.squares);
            sums.products = hn::MulAdd(weighted, m_values[group * Width + i], sums.products);
            rest = hn::ShiftRight<bits>(rest);
        }
        m_points[group][m_found + shift] = {sums, hn::Or(entry, word(shift ? INT32_MIN : 0))};
    }

    HWY_INLINE Choice choiceAmong(size_t first, size_t stride, FloatVector scale) const {
        Choice choice{{all(0), all(0)}, {}};
        for (size_t group = 0; group < groups; ++group) {
            Point best = m_points[group][first];
            FloatVector least = best.sums.costAt(scale);
            for (size_t index = first + stride; index < m_found; index += stride) {
                const Point& point = m_points[group][index];
                const FloatVector cost = point.sums.costAt(scale);
                const auto isCheaper = cost < least;
                least = hn::Min(least, cost);
                best.sums.squares = hn::IfThenElse(isCheaper, point.sums.squares, best.sums.squares);
                best.sums.products = hn::IfThenElse(isCheaper, point.sums.products, best.sums.products);
                best.entry = hn::IfThenElse(hn::RebindMask(Words(), isCheaper), point.entry, best.entry);
            }
            choice.sums.squares += best.sums.squares;
            choice.sums.products += best.sums.products;
            choice.entries[group] = best.entry;
        }
        return choice;
    }

    /// Beside the trials there are the smallest point and the first and last search. Only points of eight have two
    /// shifts.
    static constexpr size_t mostPoints = (fit::Codebook::mostTrials + 3) * Width / 4;

    Columns<Size> m_weights;
    Columns<Size> m_values; ///< without their signs, unless the type has shifts
    std::array<WordVector, Size / 8> m_signs;
    std::array<std::array<Point, mostPoints>, groups> m_points; ///< the shifts take turns
    alignas(16) std::array<NibbleTable, 2> m_levels;
    const fit::Codebook* m_type;
    const PointTable* m_table;
    size_t m_shifts;
    size_t m_found;
};

} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
