#include "core/formats/packed/packer.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/codec/packed_codes.h"
#include "core/formats/packed/fields.h"
#include "core/formats/packed/found_scales.h"
#include "core/formats/packed/scaling.h"
#include "core/model/arithmetic.h"
#include "core/model/tensor_scale.h"

namespace ws::packed {
namespace {

using Codes = Coding::Codes;

/// What the input decodes to should still be in the cache when it is encoded.
constexpr uint64_t valuesPerPiece = 1 << 16;

constexpr float largestE4m3 = 448;
constexpr float largestNvfp4 = 6 * largestE4m3;

bool dividesByOuter(const Coding& coding) {
    return coding.codes == Codes::Nvfp4 && !coding.multipliesByGlobal;
}

TensorData lazyNumber(const std::function<float()>& find) {
    return computed({1}, [find](uint64_t, std::span<float> number) { number[0] = find(); });
}

/// Bytes that a function provides.
class FilledSource : public Source {
public:
    explicit FilledSource(std::function<void(uint64_t, Bytes)> fill) : m_fill(std::move(fill)) {}
    void read(uint64_t offset, Bytes into) const override { m_fill(offset, into); }

private:
    std::function<void(uint64_t, Bytes)> m_fill;
};

TensorData filled(const Shape& shape, Type type, std::function<void(uint64_t, Bytes)> fill) {
    return {shape, type, storedBytes(type, elementCount(shape)), std::make_shared<FilledSource>(std::move(fill))};
}

class PendingValues : public Source {
public:
    PendingValues(TensorData decoded, TensorData input) : m_decoded(std::move(decoded)), m_input(std::move(input)) {}

    void read(uint64_t offset, Bytes into) const override { m_decoded.read(offset, into); }
    std::optional<TensorData> unencoded() const override { return m_input; }

private:
    TensorData m_decoded;
    TensorData m_input;
};

class Packer {
public:
    Packer(std::string name, TensorData input, const Coding& coding, TensorData outer, scaled::Effort effort)
        : m_name(std::move(name)),
          m_input(std::move(input)),
          m_coding(coding),
          m_outer(std::move(outer)),
          m_effort(effort),
          m_rows(m_input.shape.front()),
          m_columns(m_input.shape.back()),
          m_block{std::min(coding.rows, m_rows), std::min(coding.columns, m_columns)},
          m_across(divideRoundingUp(m_columns, m_block.columns)),
          m_width(coding.scaleType->blockBytes),
          m_found(elementCount(blocksOf(m_input.shape, m_block)) * m_width) {}

    /// From the end, since another thread may be making the codes from the start, and finds the same scales.
    void readScales(uint64_t offset, Bytes into) const {
        const uint64_t stride = blocksPerPiece() * m_width;
        for (uint64_t end = into.size(); end > 0;) {
            const uint64_t size = std::min(stride, end);
            end -= size;
            provideScales((offset + end) / m_width, into.subspan(end, size));
        }
    }

    void readCodes(uint64_t offset, Bytes into) const {
        const uint64_t perByte = m_coding.codes == Codes::Fp8 ? 1 : 2;
        const uint64_t end = (offset + into.size()) * perByte;
        // Whole rows or blocks where they fit, so that the values that are rounded also serve the search.
        const uint64_t stride = std::max<uint64_t>(valuesPerPiece / m_block.columns, 1) * m_block.columns;
        const Scratch<float> buffer(std::min(stride, into.size() * perByte));
        for (uint64_t first = offset * perByte; first < end;) {
            const std::span<float> values = buffer.span().first(std::min(stride - first % stride, end - first));
            readInput(first, values);
            divideByScales(first, values);
            scaled::storeCodes(m_coding.codes, values, &into[first / perByte - offset]);
            first += values.size();
        }
    }

private:
    uint64_t blocksPerPiece() const {
        // The rows of a tile are read one by one, which only pays for several tiles.
        return std::max<uint64_t>((m_block.rows > 1 ? 4 : 1) * valuesPerPiece / (m_block.rows * m_block.columns), 1);
    }

    uint64_t blockOf(uint64_t index) const {
        return index / m_columns / m_block.rows * m_across + index % m_columns / m_block.columns;
    }

    /// With NVFP4's global scale taken out.
    void readInput(uint64_t first, std::span<float> values) const {
        m_input.readValues(first, values);
        const float limit = m_coding.scaleType == types::f16 ? 7 * types::f16->largest : types::bf16->largest / 2;
        if (!(scaled::largestMagnitude(values) <= limit))
            fail("%1 has values that cannot be packed: NaN, infinity or a magnitude above %2. Such weights are usually "
                 "damaged, so check their source, or keep this tensor as it is.",
                 m_name, QString::number(limit, 'g', 3));
        if (m_coding.codes != Codes::Nvfp4)
            return;
        const float factor = dividesByOuter(m_coding) ? numberIn(m_outer) : 1 / numberIn(m_outer);
        scaleBlocks(values, &factor, values.size(), values.size());
    }

    /// Lays each block out as one run. Zeros fill up those at the edges, and add nothing to any error.
    void readBlocks(uint64_t firstBlock, std::span<float> blocks) const {
        const uint64_t size = m_block.rows * m_block.columns;
        if (m_block.rows == 1 && m_columns % size == 0) {
            readInput(firstBlock * size, blocks);
            return;
        }
        std::ranges::fill(blocks, 0.0F);
        for (uint64_t done = 0; done < blocks.size() / size;) {
            const uint64_t block = firstBlock + done;
            const uint64_t count = std::min(blocks.size() / size - done, m_across - block % m_across);
            const uint64_t top = block / m_across * m_block.rows;
            const uint64_t left = block % m_across * m_block.columns;
            const Scratch<float> run(std::min(count * m_block.columns, m_columns - left));
            for (uint64_t row = 0; row < std::min(m_block.rows, m_rows - top); ++row) {
                readInput((top + row) * m_columns + left, run.span());
                for (uint64_t at = 0; at < run.span().size(); at += m_block.columns)
                    std::copy_n(&run[at], std::min(m_block.columns, run.span().size() - at),
                                &blocks[(done + at / m_block.columns) * size + row * m_block.columns]);
            }
            done += count;
        }
    }

    bool areKnown(ConstBytes scales) const {
        if (m_width == 1)
            return std::ranges::count(scales, 0) == 0;
        for (size_t at = 0; at < scales.size(); at += m_width) {
            if (std::ranges::all_of(scales.subspan(at, m_width), std::logical_not()))
                return false;
        }
        return true;
    }

    /// `atHand` are the values of just these blocks, if the caller has them.
    void provideScales(uint64_t firstBlock, Bytes scales, std::span<const float> atHand = {}) const {
        if (m_coding.hasOneScale()) {
            m_coding.scaleType->encode({std::array{numberIn(m_outer)}.data()}, scales.data(), 1);
            return;
        }
        const uint64_t size = m_block.rows * m_block.columns;
        const uint64_t stride = atHand.empty() ? blocksPerPiece() * m_width : scales.size();
        for (uint64_t done = 0; done < scales.size(); done += stride) {
            const Bytes some = scales.subspan(done, std::min(stride, scales.size() - done));
            m_found.recall(firstBlock * m_width + done, some);
            if (areKnown(some))
                continue;
            const Scratch<float> blocks(atHand.empty() ? some.size() / m_width * size : 0);
            if (atHand.empty())
                readBlocks(firstBlock + done / m_width, blocks.span());
            scaled::findScales(m_coding, m_effort, atHand.empty() ? blocks.span() : atHand, size, some.data());
            m_found.keep(firstBlock * m_width + done, some);
        }
    }

    void divideByScales(uint64_t first, std::span<float> values) const {
        const uint64_t last = first + values.size() - 1;
        // Several rows of one row of tiles reach all of it.
        const bool spansTiles = m_block.rows > 1 && first / m_columns != last / m_columns;
        const uint64_t begin = spansTiles ? blockOf(first) / m_across * m_across : blockOf(first);
        const uint64_t count = (spansTiles ? roundUp(blockOf(last) + 1, m_across) : blockOf(last) + 1) - begin;
        const bool areWholeBlocks = m_block.rows == 1 && values.size() == count * m_block.columns;
        const Scratch<uint8_t> stored(count * m_width);
        provideScales(begin, stored.span(), areWholeBlocks ? values : std::span<float>());

        const Scratch<float> inverses(count);
        exponentsAsScales({.type = m_coding.scaleType}).type->decode(stored.data(), inverses.data(), count);
        std::ranges::transform(inverses.span(), inverses.data(), [](float scale) { return 1 / scale; });
        while (!values.empty()) {
            const uint64_t run = std::min<uint64_t>(values.size(), m_columns - first % m_columns);
            scaleBlocks(values.first(run), &inverses[blockOf(first) - begin],
                        m_block.columns - first % m_columns % m_block.columns, m_block.columns);
            first += run;
            values = values.subspan(run);
        }
    }

    std::string m_name;
    TensorData m_input;
    Coding m_coding;
    TensorData m_outer; ///< if the coding has an outer scale
    scaled::Effort m_effort;
    uint64_t m_rows;
    uint64_t m_columns;
    BlockSize m_block;
    uint64_t m_across; ///< blocks in a row
    uint64_t m_width;  ///< of a scale, in bytes
    FoundScales m_found;
};

TensorData valuesOf(const PackedMatrix& matrix, const Shape& shape, const Coding& coding) {
    const Fields fields =
        coding.codes == Codes::Int4 ? Fields{.bits = 4, .offset = -8} : Fields::of(4, small_floats::e2m1);
    TensorData scales = exponentsAsScales(matrix.scales);
    if (matrix.global) {
        scales =
            computed(scales.shape, [scales, global = *matrix.global, coding](uint64_t first, std::span<float> into) {
                scales.readValues(first, into);
                for (const float by = numberIn(global); float& scale : into)
                    scale = coding.multipliesByGlobal ? scale * by : scale / by;
            });
    }
    return dequantized({coding.codes == Codes::Fp8 ? matrix.codes : fieldsAlongRows(matrix.codes, shape, fields),
                        scales,
                        {coding.rows, coding.columns}});
}

} // namespace

PackedMatrix packMatrix(const std::string& name, const TensorData& values, const Coding& coding,
                        std::optional<TensorData> outer, scaled::Effort effort) {
    const TensorData input = unrounded(values);
    if (!outer && coding.hasOuterScale())
        outer = outerScaleFor(coding, {input});
    const auto packer = std::make_shared<const Packer>(name, input, coding, outer.value_or(TensorData()), effort);
    const Type codeType = findType(coding.codes == Codes::Fp8 ? "F8_E4M3" : coding.codes == Codes::Int4 ? "I32" : "U8");
    const uint64_t perElement = coding.codes == Codes::Fp8 ? 1 : 2 * codeType->blockBytes;
    PackedMatrix matrix{.codes = filled({input.shape.front(), input.shape.back() / perElement}, codeType,
                                        [packer](uint64_t offset, Bytes into) { packer->readCodes(offset, into); }),
                        .scales = filled(blocksOf(input.shape, {coding.rows, coding.columns}), coding.scaleType,
                                         [packer](uint64_t offset, Bytes into) { packer->readScales(offset, into); }),
                        .global = coding.codes == Codes::Nvfp4 ? outer : std::nullopt};
    matrix.values = valuesOf(matrix, input.shape, coding);
    matrix.values.source = std::make_shared<PendingValues>(matrix.values, input);
    return matrix;
}

TensorData outerScaleFor(const Coding& coding, const std::vector<TensorData>& matrices) {
    return lazyNumber([coding, peak = largestMagnitudeOf(matrices)] {
        const float found = numberIn(peak);
        const float largest = found == 0 ? 1 : std::max(found, 0x1p-100F);
        if (dividesByOuter(coding))
            return largestNvfp4 / largest;
        return std::max(largest / reachOf(coding, 1), coding.scaleType == types::f16 ? 0x1p-24F : 0);
    });
}

float reachOf(const Coding& coding, float outer) {
    return dividesByOuter(coding) ? largestNvfp4 / outer : (coding.hasOneScale() ? largestE4m3 : largestNvfp4) * outer;
}

TensorData withReachTimes(const Coding& coding, const TensorData& outer, const TensorData& factor) {
    return lazyNumber([=] {
        return dividesByOuter(coding) ? numberIn(outer) / numberIn(factor) : numberIn(outer) * numberIn(factor);
    });
}

TensorData scalesOver(const TensorData& scales, const TensorData& factor) {
    return filled(scales.shape, scales.type, [scales, factor](uint64_t offset, Bytes into) {
        scales.read(offset, into);
        const float inverse = 1 / numberIn(factor);
        if (inverse == 1)
            return;
        const Scratch<float> values(into.size());
        scales.type->decode(into.data(), values.data(), into.size());
        scaleBlocks(values.span(), &inverse, into.size(), into.size());
        scaled::storeCodes(Codes::Fp8, values.span(), into.data());
    });
}

} // namespace ws::packed
