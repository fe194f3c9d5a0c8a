#include "core/analysis/measure_pairs.h"

#include "core/analysis/same_bytes.h"
#include "core/analysis/tile_walk.h"

namespace ws {
namespace {

/// What some tiles of a pair have shown.
struct TileResult {
    ErrorStats error;
    bool isRounded = true;
    bool wasSkipped = false;    ///< some had equal bytes, so their values were not added up
    bool hasOtherBytes = false; ///< some were compared as bytes, and those differ

    void add(const TileResult& other) {
        error.add(other.error);
        isRounded = isRounded && other.isRounded;
        wasSkipped = wasSkipped || other.wasSkipped;
        hasOtherBytes = hasOtherBytes || other.hasOtherBytes;
    }
};

/// Whether a float type is one that weights are merely stored in. Fewer bits are a quantization.
bool isPlainFloat(Type type) {
    return type == types::f32 || type == types::f16 || type == types::bf16;
}

/// Overwrites `reference`.
bool isRoundingOf(Type type, std::span<const float> values, std::span<float> reference) {
    if (type != types::f32) {
        const Scratch<uint8_t> stored(storedBytes(type, reference.size()));
        type->encode({reference.data()}, stored.data(), reference.size());
        type->decode(stored.data(), reference.data(), reference.size());
    }
    return errorOf(values, reference, Detail::QuickFigures).unequal == 0;
}

TileResult compareValues(const TensorPair::Sides& sides, Type storedType, Tile tile) {
    const Scratch<float> values(tile.count);
    const Scratch<float> reference(tile.count);
    TileResult result;
    const bool needsDoubles = isWide(sides.values.type) || isWide(sides.reference.type);
    if (needsDoubles) {
        const Scratch<double> wideValues(tile.count);
        const Scratch<double> wideReference(tile.count);
        readWide(sides.values, tile.first, wideValues.span());
        readWide(sides.reference, tile.first, wideReference.span());
        result.error = errorOf(wideValues.span(), wideReference.span(), Detail::Figures);
        std::ranges::copy(wideValues.span(), values.data());
        std::ranges::copy(wideReference.span(), reference.data());
    } else {
        sides.values.readValues(tile.first, values.span());
        sides.reference.readValues(tile.first, reference.span());
        result.error = errorOf(values.span(), reference.span(), Detail::QuickFigures);
    }
    const bool mayBeRounded =
        isPlainFloat(storedType) && (needsDoubles || storedType != types::f32) && result.error.unequalNonFinite == 0;
    const bool differsInLastBits =
        sides.areApproximate && result.error.unequalNonFinite == 0 && result.error.relativeRmse() < 1e-6;
    result.isRounded = result.error.unequal == 0 || differsInLastBits ||
                       (mayBeRounded && isRoundingOf(storedType, values.span(), reference.span()));
    return result;
}

TileResult compareTile(const TensorPair::Sides& sides, Type storedType, Tile tile) {
    // Computed values would be computed twice if their bytes were tried first.
    const bool triesBytes = storedType == sides.values.type && storedType == sides.reference.type;
    if (triesBytes && haveSameBytesIn(sides.values, sides.reference, storedBytes(storedType, tile.first),
                                      storedBytes(storedType, tile.count)))
        return {.error = ErrorStats::none(tile.count), .wasSkipped = true};
    TileResult result = compareValues(sides, storedType, tile);
    result.hasOtherBytes = triesBytes;
    return result;
}

PairResult resultOfTiles(const TensorPair::Sides& sides, const TileResult& tiles, const Job& job) {
    // Even a double cannot tell all 64-bit integers apart.
    const bool areUnequalIntegers = tiles.hasOtherBytes && sides.values.type->kind == TypeKind::Integer;
    if (tiles.error.unequal == 0)
        return {areUnequalIntegers ? Likeness::Different : Likeness::Identical, tiles.error};
    PairResult result{.likeness = tiles.isRounded ? Likeness::Rounded : Likeness::Different,
                      .error = tiles.error,
                      .isRounded = tiles.isRounded};
    // A relative error needs the size of the values that were skipped too.
    if (tiles.wasSkipped) {
        job.progress->total += sides.values.elements();
        result.error = measureError(sides.values, sides.reference, Extent::Whole, Detail::Figures, job);
    }
    return result;
}

/// Stops soon after the first difference.
bool haveSameBytes(const TensorData& a, const TensorData& b, const Job& job) {
    if (a.type != b.type || a.bytes != b.bytes)
        return false;
    const uint64_t step = (1 << 18) / a.type->blockBytes * a.type->blockBytes;
    const uint64_t steps = divideRoundingUp(a.bytes, step);
    std::atomic<bool> differ = false;
    for (uint64_t done = 0; done < steps && !differ; done = 8 * done + 2) {
        parallelFor(std::min(8 * done + 2, steps) - done, job, [&](size_t index) {
            const uint64_t offset = (done + index) * step;
            if (!haveSameBytesIn(a, b, offset, std::min(step, a.bytes - offset)))
                differ = true;
        });
    }
    return !differ;
}

bool needsTiles(const TensorPair& pair) {
    return pair.sides && pair.sides->areDecodable && !pair.sides->areOneData();
}

PairResult resultWithoutTiles(const TensorPair& pair, const Job& job) {
    if (!pair.sides)
        return {pair.likeness};
    const auto& [values, reference, areDecodable, areApproximate] = *pair.sides;
    if (areDecodable)
        return {Likeness::Identical, ErrorStats::none(values.elements())};
    const bool isSame = pair.sides->areOneData() || haveSameBytes(values, reference, job);
    return {isSame ? Likeness::Identical : Likeness::Different};
}

/// What the headers say of a pair goes before what its values do.
PairResult finished(const TensorPair& pair, Result<PairResult> result) {
    if (!result) {
        const bool isUnread = result.error().kind() == Error::Kind::NotDownloaded;
        return {.likeness = isUnread ? Likeness::Pending : Likeness::NotCompared, .failure = result.error().message()};
    }
    if (pair.likeness != Likeness::Pending)
        result->likeness = pair.likeness;
    return *std::move(result);
}

} // namespace

std::vector<PairResult> measurePairs(std::span<const TensorPair* const> pairs, const Job& job) {
    std::vector<uint64_t> sizes;
    for (const TensorPair* pair : pairs) {
        sizes.push_back(needsTiles(*pair) ? workOf(*pair) : 0);
        job.progress->total += workOf(*pair) - sizes.back();
    }
    const std::vector<Result<TileResult>> tiles = sumOverTiles(sizes, job, [&](size_t item, Tile tile) {
        return compareTile(*pairs[item]->sides, pairs[item]->tensor->storedType(), tile);
    });

    std::vector<PairResult> results;
    results.reserve(pairs.size());
    for (size_t item = 0; item < pairs.size(); ++item) {
        const TensorPair& pair = *pairs[item];
        const auto conclude = [&] {
            return needsTiles(pair) ? resultOfTiles(*pair.sides, *tiles[item], job) : resultWithoutTiles(pair, job);
        };
        results.push_back(finished(pair, tiles[item] ? attempt(conclude) : std::unexpected(tiles[item].error())));
        job.throwIfStopped();
        job.progress->done += workOf(pair) - sizes[item];
    }
    return results;
}

PairResult comparePair(const TensorPair& pair, const Job& job) {
    return measurePairs(std::array{&pair}, job).front();
}

} // namespace ws
