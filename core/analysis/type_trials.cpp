#include "core/analysis/type_trials.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/codec/kernels.h"
#include "core/model/arithmetic.h"
#include "core/model/tensor_scale.h"

namespace ws {
namespace {

/// One tile of a tensor's values.
class Original {
public:
    Original(const TensorData& data, Tile tile) : m_values(tile.count), m_wide(isWide(data.type) ? tile.count : 0) {
        data.readValues(tile.first, m_values.span());
        if (!m_wide.empty())
            readWide(data, tile.first, m_wide);
    }

    std::span<const float> values() const { return m_values.span(); }

    /// Doubles that F32, and so every narrower type, turns into infinity.
    uint64_t overflows() const {
        return std::ranges::count_if(m_wide, [](double value) {
            return std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max();
        });
    }

    ErrorStats errorOf(std::span<const float> decoded, Detail detail) const {
        if (m_wide.empty())
            return ws::errorOf(decoded, values(), detail);
        return ws::errorOf(std::vector<double>(decoded.begin(), decoded.end()), m_wide, detail);
    }

private:
    Scratch<float> m_values;
    std::vector<double> m_wide;
};

/// Stores `input` as `type` and compares what comes back, after `restore`, with `original`.
template <typename Restore>
TypeTrial tryType(Type type, std::span<const float> input, const Original& original, Detail detail, Restore restore) {
    TypeTrial trial{.type = type, .unfit = std::max<uint64_t>(countUnfit(type, input), original.overflows())};
    if (trial.unfit > 0)
        return trial;
    const size_t blockCount = input.size() / type->blockSize;
    const Scratch<uint8_t> blocks(blockCount * type->blockBytes);
    const Scratch<float> decoded(input.size());
    type->encode({input.data()}, blocks.data(), blockCount);
    type->decode(blocks.data(), decoded.data(), blockCount);
    restore(decoded.span());
    trial.error = original.errorOf(decoded.span(), detail);
    return trial;
}

TypeTrial tryNvfp4(const TensorData& scales, uint64_t elements, uint64_t first, const Original& original,
                   Detail detail) {
    const Scratch<float> scaled(original.values().size());
    std::ranges::copy(original.values(), scaled.data());
    applyScales(Scaling::Divide, scales, elements, first, scaled.span());
    return tryType(types::nvfp4, scaled.span(), original, detail,
                   [&](std::span<float> decoded) { applyScales(Scaling::Multiply, scales, elements, first, decoded); });
}

} // namespace

QString TypeTrial::whyNoFigures() const {
    if (unfit == 0)
        return {};
    const QString limit = QString::number(type->largest, 'g', 7);
    if (!type->isBlock())
        return msg("%1 cannot store magnitudes above %2", type->name, limit);
    return msg("%1 cannot store NaN, infinity or magnitudes above %2", type->name, limit);
}

std::vector<Type> typesToTry(const Shape& shape) {
    std::vector<Type> found;
    for (const TypeInfo& type : allTypes()) {
        if (type.encode && type.bitsPerWeight() < 32 && type.fitsRow(rowLength(shape)))
            found.push_back(&type);
    }
    std::ranges::stable_sort(found, std::greater(), &TypeInfo::bitsPerWeight);
    return found;
}

std::vector<TypeTrial> tryTypes(const TensorData& values, const std::vector<Type>& types, Extent extent, Detail detail,
                                const Job& job, TensorScale scale) {
    const auto isScaled = [scale](Type type) { return type == types::nvfp4 && scale == TensorScale::Written; };
    const Tiling tiles(values.elements(), extent);
    const TensorData scales = nvfp4ScalesFor(values);
    std::vector<TypeTrial> trials;
    for (const Type type : types) {
        const uint64_t scaleBytes = isScaled(type) ? scales.bytes : 0;
        trials.push_back({type, storedBytes(type, values.elements()) + scaleBytes, 0, {.isSample = tiles.isSample()}});
    }
    const auto tryTile = [&](size_t index) {
        const Original original(values, tiles[index]);
        std::vector<TypeTrial> parts;
        for (const Type type : types) {
            if (!isScaled(type))
                parts.push_back(tryType(type, original.values(), original, detail, [](std::span<float>) {}));
            else if (tiles.isSample()) // a run's own scale gives nearly the same error, and needs no other values
                parts.push_back(tryNvfp4(nvfp4ScaleFor(original.values()), tiles[index].count, 0, original, detail));
            else
                parts.push_back(tryNvfp4(scales, values.elements(), tiles[index].first, original, detail));
        }
        job.progress->done += tiles[index].count;
        return parts;
    };
    reduceInOrder(tiles.size(), job, tryTile, [&](const std::vector<TypeTrial>& parts) {
        for (size_t i = 0; i < parts.size(); ++i) {
            trials[i].unfit += parts[i].unfit;
            trials[i].error.add(parts[i].error);
        }
    });
    for (TypeTrial& trial : trials) {
        if (trial.unfit > 0)
            trial.error = {.isSample = tiles.isSample()};
    }
    return trials;
}

TensorData roundTripped(const TensorData& values, Type type, TensorScale scale) {
    if (type != types::nvfp4 || scale == TensorScale::LeftOut)
        return encoded(values, type);
    const TensorData scales = nvfp4ScalesFor(values);
    return timesScales(encoded(overScales(values, scales), type), scales);
}

TensorData readableFor(Extent extent, const TensorData& values) {
    constexpr uint64_t quicklyRead = 1 << 21;
    if (extent == Extent::Whole || !awaitsNvfp4Scales(values) || values.elements() <= quicklyRead)
        return values;
    return computed(values.shape, [input = unrounded(values)](uint64_t first, std::span<float> into) {
        const uint64_t blockSize = types::nvfp4->blockSize;
        const uint64_t skipped = first % blockSize;
        const uint64_t count = divideRoundingUp(skipped + into.size(), blockSize) * blockSize;
        const TensorData run = computed(
            {count}, [&](uint64_t at, std::span<float> part) { input.readValues(first - skipped + at, part); });
        roundTripped(run, types::nvfp4).readValues(skipped, into);
    });
}

ErrorStats chartError(const TensorData& values, const TensorData& reference, Extent extent, const Job& job) {
    const TensorData ours = readableFor(extent, values);
    const TensorData theirs = readableFor(extent, reference);
    ErrorStats error = measureError(ours, theirs, extent, Detail::WithHistogram, job);
    error.closeUp = closeUpOf(difference(ours, theirs), error.histogram, extent, job);
    return error;
}

bool isQuantized(Type type) {
    // An adapter's schemes have no codes.
    const bool isPacked = type->kind == TypeKind::Packed && !hasWord("LoRA DoRA Saved", type->name);
    return type->isBlock() || isPacked || (type->holdsWeights() && type->bitsPerWeight() <= 8);
}

QString needsReferenceText(Type type) {
    return msg("A quantized tensor cannot reveal its own error: the values that went into %1 are not in the file.",
               type->name);
}

} // namespace ws
