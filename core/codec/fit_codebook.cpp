// Each trial finds a sub-block's nearest points at one scale. The block's unit is then the one whose multiples suit
// the trials best, and a last search runs at the scale that is stored.

#include "core/codec/fit_codebook.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/fit_codebook.cpp"
#include <hwy/foreach_target.h>

#include "core/codec/point_search-inl.h"
#include "core/codec/search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {
namespace {

constexpr size_t blockSize = 256;
constexpr size_t blockCount = fit::batchSize / blockSize;

using PerBlock = std::array<float, blockCount>;

/// A batch in which each block's largest magnitude is 1, so that no sum of squares overflows or vanishes.
struct Normalized {
    std::array<float, fit::batchSize> values;
    std::array<float, fit::batchSize> weights;
    PerBlock magnitudes;
};

void normalize(Weights batch, Normalized& out) {
    for (size_t first = 0; first < fit::batchSize; first += blockSize) {
        const float magnitude = std::max(largestMagnitude<blockSize>(batch.values + first), negligible);
        out.magnitudes[first / blockSize] = magnitude;
        const FloatVector perImportance =
            batch.importance ? inverseOrZero(all(largestMagnitude<blockSize>(batch.importance + first))) : all(0);
        // Sixteen sums, whatever the number of lanes, so that they round alike.
        std::array<float, 16> squares{};
        for (size_t i = first; i < first + blockSize; i += lanes) {
            const FloatVector value = loadLanes(batch.values + i) / all(magnitude);
            storeLanes(value, &out.values[i]);
            storeLanes(hn::MulAdd(value, value, loadLanes(&squares[i % 16])), &squares[i % 16]);
        }
        float meanSquare = 1e-6F;
        for (const float sum : squares)
            meanSquare += sum / blockSize;
        // Large values count for a little more. Models diverge more if they count for much more, or for no more.
        const float floor = 8 * meanSquare;
        for (size_t i = first; i < first + blockSize; i += lanes) {
            const FloatVector value = loadLanes(&out.values[i]);
            FloatVector weight = hn::Sqrt(hn::MulAdd(value, value, all(floor)));
            if (batch.importance)
                weight *= hn::MulAdd(loadLanes(batch.importance + i), perImportance, all(1e-6F));
            storeLanes(weight, &out.weights[i]);
        }
    }
}

template <size_t Size, size_t Width>
class BatchFit {
public:
    HWY_INLINE BatchFit(const fit::Codebook& type, const PointTable& table, Weights batch) : m_type(type) {
        normalize(batch, m_batch);
        for (size_t part = 0; part < parts; ++part) {
            const size_t first = part * lanes * Size;
            m_searches[part].load(type, table, &m_batch.values[first], &m_batch.weights[first]);
        }
    }

    HWY_INLINE void run(fit::Points& points) {
        PerSubBlock scales;
        for (size_t part = 0; part < parts; ++part)
            storeLanes(tryScales(part), &scales[part * lanes]);
        const PerBlock units = chooseUnits(scales);
        const PerSubBlock steps = stepsOf(units);
        PerSubBlock squares;
        PerSubBlock products;
        for (size_t part = 0; part < parts; ++part) {
            const Parabola sums = settle(part, loadLanes(&steps[part * lanes]), points);
            storeLanes(sums.squares, &squares[part * lanes]);
            storeLanes(sums.products, &products[part * lanes]);
        }
        // Least squares shrink a block a little. Models diverge more when a larger unit undoes that.
        for (size_t block = 0; block < blockCount; ++block) {
            const float factor = sumOf(products, block) / sumOf(squares, block);
            points.units[block] = factor > 0 ? nearestHalf(units[block] * factor) : 0;
        }
    }

private:
    using Search = PointSearch<Size, Width>;
    static constexpr size_t subBlocks = blockSize / Size;
    static constexpr size_t parts = fit::batchSize / Size / lanes;
    using PerSubBlock = std::array<float, fit::batchSize / Size>;

    struct Trial {
        Parabola sums;
        FloatVector scale; ///< at which they are least
    };

    static float sumOf(const PerSubBlock& numbers, size_t block) {
        float sum = 0;
        for (size_t sub = 0; sub < subBlocks; ++sub)
            sum += numbers[block * subBlocks + sub];
        return sum;
    }

    /// Returns the best scale.
    HWY_INLINE FloatVector tryScales(size_t part) {
        Search& search = m_searches[part];
        Cheapest<1> best;
        size_t count = 0;
        const auto record = [&](const Parabola& sums) HWY_ATTR {
            const FloatVector scale = sums.bestScale();
            m_trials[part][count++] = {sums, scale};
            // Among equals the first stays, as a larger scale would coarsen the scale codes of the whole block.
            best.offer(sums.costAt(scale), {scale}, sums.costAt(scale) * all(0.999999F));
        };
        const Parabola smallest = search.choiceAt(all(0)).sums;
        const FloatVector first = search.likelyScale();
        search.searchAt(first, true);
        record(search.choiceAt(first).sums);
        for (const float ratio : m_type.trials) {
            const FloatVector scale = best.choice[0] * all(ratio);
            search.searchAt(scale);
            record(search.choiceAt(scale).sums);
        }
        // Values of one magnitude fit only this point in some codebooks, at a scale far above the trials.
        record(m_type.hasShift() ? m_trials[part][0].sums : smallest);
        return best.choice[0];
    }

    /// For each sub-block, the scale of the lowest scale code.
    HWY_INLINE PerSubBlock stepsOf(const PerBlock& units) const {
        PerSubBlock steps;
        for (size_t block = 0; block < blockCount; ++block)
            std::fill_n(&steps[block * subBlocks], subBlocks, units[block] * m_type.step / m_batch.magnitudes[block]);
        return steps;
    }

    /// The odd multiple of a step that lies nearest to a scale.
    HWY_INLINE FloatVector multipleNear(FloatVector scale, FloatVector perTwoSteps) const {
        const FloatVector code = hn::Floor(hn::Min(scale * perTwoSteps, all(m_type.topScaleCode)));
        return hn::MulAdd(code, all(2), all(1));
    }

    /// The multiple of `step` at which some trial costs least.
    HWY_INLINE Cheapest<1> bestMultiple(size_t part, FloatVector step) const {
        const FloatVector perTwoSteps = all(0.5F) / step;
        Cheapest<1> best;
        for (const Trial& trial : std::span(m_trials[part]).first(m_type.trials.size() + 2)) {
            const FloatVector multiple = multipleNear(trial.scale, perTwoSteps);
            best.offer(trial.sums.costAt(multiple * step), {multiple});
        }
        return best;
    }

    HWY_INLINE PerBlock chooseUnits(const PerSubBlock& scales) const {
        PerBlock widest;
        for (size_t block = 0; block < blockCount; ++block) {
            const float scale = std::ranges::max(std::span(scales).subspan(block * subBlocks, subBlocks));
            widest[block] = scale * m_batch.magnitudes[block] / m_type.step;
        }
        PerBlock best{};
        PerBlock least;
        least.fill(std::numeric_limits<float>::infinity());
        for (const float stretch : {1.0F, 0.97F, 1.03F, 0.94F, 1.06F, 0.91F, 1.1F, 1.15F}) {
            PerBlock units;
            for (size_t block = 0; block < blockCount; ++block)
                units[block] = std::max(unitFor(widest[block] * stretch, 2 * m_type.topScaleCode + 1), 0x1p-24F);
            const PerSubBlock steps = stepsOf(units);
            PerSubBlock costs;
            for (size_t part = 0; part < parts; ++part)
                storeLanes(bestMultiple(part, loadLanes(&steps[part * lanes])).cost, &costs[part * lanes]);
            for (size_t block = 0; block < blockCount; ++block) {
                if (const float cost = sumOf(costs, block); cost < least[block]) {
                    least[block] = cost;
                    best[block] = units[block];
                }
            }
        }
        return best;
    }

    /// Writes all but the units, and returns the sums of the levels at their scales.
    HWY_INLINE Parabola settle(size_t part, FloatVector step, fit::Points& points) {
        Search& search = m_searches[part];
        const FloatVector multiple = bestMultiple(part, step).choice[0];
        const FloatVector scale = multiple * step;
        search.searchAt(scale);
        const auto choice = search.choiceAt(scale);

        storeCodes((multiple - all(1)) * all(0.5F), &points.scaleCodes[part * lanes]);
        LaneWords words;
        for (size_t group = 0; group < Search::groups; ++group) {
            hn::StoreU(choice.entries[group], Words(), words.data());
            for (size_t lane = 0; lane < lanes; ++lane)
                points.indices[(part * lanes + lane) * Search::groups + group] = bitField(words[lane] >> 16, 0, 15);
        }
        for (size_t octet = 0; octet < Size / 8; ++octet) {
            const WordVector signs =
                m_type.hasShift() ? hn::And(hn::BroadcastSignBit(choice.entries[octet]), word(1)) : search.signs(octet);
            hn::StoreU(signs, Words(), words.data());
            for (size_t lane = 0; lane < lanes; ++lane)
                points.signs[(part * lanes + lane) * Size / 8 + octet] = words[lane];
        }
        return {choice.sums.squares * scale * scale, choice.sums.products * scale};
    }

    std::array<Search, parts> m_searches;
    std::array<std::array<Trial, fit::Codebook::mostTrials + 2>, parts> m_trials;
    Normalized m_batch;
    const fit::Codebook& m_type;
};

void codebook(const fit::Codebook& type, const PointTable& table, Weights batch, fit::Points& points) {
    if (type.width == 4)
        BatchFit<32, 4>(type, table, batch).run(points);
    else if (type.subBlockSize == 16)
        BatchFit<16, 8>(type, table, batch).run(points);
    else
        BatchFit<32, 8>(type, table, batch).run(points);
}

} // namespace
} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ws {

HWY_EXPORT(codebook);

void fit::codebook(const Codebook& type, const PointTable& table, Weights batch, Points& points) {
    HWY_DYNAMIC_DISPATCH(codebook)(type, table, batch, points);
}

} // namespace ws
#endif
