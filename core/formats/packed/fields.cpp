#include "core/formats/packed/fields.h"

#include "core/base/scratch.h"
#include "core/codec/packed_codes.h"
#include "core/model/arithmetic.h"

namespace ws::packed {
namespace {

using enum Fields::Order;

/// Where a field starts, in bits.
uint64_t positionOf(const Fields& fields, uint64_t index) {
    switch (fields.order) {
    case WholeInWords:
        return index / (32 / fields.bits) * 32 + index % (32 / fields.bits) * fields.bits;
    case HighNibbleFirst:
        return (index ^ 1) * 4;
    case Awq:
        return index / 8 * 32 + index % 8 / 2 * 4 + index % 2 * 16;
    default:
        return index * fields.bits;
    }
}

CodeTable valuesOf(const Fields& fields) {
    if (fields.table)
        return *fields.table;
    CodeTable values;
    for (size_t code = 0; code < size_t{1} << fields.bits; ++code)
        values[code] = static_cast<float>(code) + fields.offset;
    return values;
}

/// `bytes` holds a row from its byte `skipped` on, and may be read one byte past the last field.
void unpackRun(const Fields& fields, const CodeTable& table, const uint8_t* bytes, uint64_t skipped, uint64_t first,
               std::span<float> values) {
    const uint32_t mask = (1U << fields.bits) - 1;
    const auto unpackOne = [&](size_t at) {
        const uint64_t position = positionOf(fields, first + at);
        values[at] = table[load<uint16_t>(bytes + (position / 8 - skipped)) >> position % 8 & mask];
    };
    size_t at = 0;
    if (fields.bits == 4 && fields.order != Awq) {
        if (first % 2 != 0)
            unpackOne(at++);
        const std::span<float> pairs = values.subspan(at, (values.size() - at) / 2 * 2);
        unpackNibbles(bytes + ((first + at) / 2 - skipped), table.data(), pairs);
        for (size_t i = 0; fields.order == HighNibbleFirst && i < pairs.size(); i += 2)
            std::swap(pairs[i], pairs[i + 1]);
        at += pairs.size();
    }
    for (; at < values.size(); ++at)
        unpackOne(at);
}

template <typename Word>
void unpackAcross(const TensorData& words, const Fields& fields, const CodeTable& table, uint64_t row, uint64_t column,
                  std::span<float> values) {
    constexpr uint64_t width = 8 * sizeof(Word);
    const uint64_t position = positionOf(fields, row);
    const uint64_t shift = position % width;
    const uint64_t mask = (1U << fields.bits) - 1;
    const auto readRow = [&](uint64_t wordRow) {
        Scratch<Word> run(values.size());
        words.read((wordRow * rowLength(words.shape) + column) * sizeof(Word), writableBytes(run.span()));
        return run;
    };
    const Scratch<Word> low = readRow(position / width);
    if (shift + fields.bits <= width) {
        for (size_t at = 0; at < values.size(); ++at)
            values[at] = table[low[at] >> shift & mask];
        return;
    }
    const Scratch<Word> high = readRow(position / width + 1);
    for (size_t at = 0; at < values.size(); ++at)
        values[at] = table[(uint64_t{high[at]} << width | low[at]) >> shift & mask];
}

/// Calls `visit(row, column, run)` for each piece of `values` that lies in one row.
template <typename Visit>
void forEachRun(uint64_t length, uint64_t first, std::span<float> values, const Visit& visit) {
    for (uint64_t row = first / length, column = first % length; !values.empty(); ++row, column = 0) {
        const size_t count = std::min<uint64_t>(values.size(), length - column);
        visit(row, column, values.first(count));
        values = values.subspan(count);
    }
}

class NibbleSource : public Source {
public:
    NibbleSource(TensorData codes, Nibbles nibbles) : m_codes(std::move(codes)), m_nibbles(std::move(nibbles)) {}

    void read(uint64_t offset, Bytes into) const override { m_codes.read(offset, into); }
    const Nibbles& nibbles() const { return m_nibbles; }

private:
    TensorData m_codes;
    Nibbles m_nibbles;
};

} // namespace

Fields Fields::of(uint64_t bits, const CodeTable& staticTable) {
    return {.bits = bits, .table = {std::shared_ptr<void>(), &staticTable}};
}

TensorData fieldsAlongRows(const TensorData& words, const Shape& shape, const Fields& fields) {
    const uint64_t length = rowLength(shape);
    const uint64_t rowBytes = words.bytes / (elementCount(shape) / length);
    TensorData codes = computed(shape, [=](uint64_t first, std::span<float> values) {
        // Whole 32-bit words, as fields change places only within one.
        const auto wordOf = [&](uint64_t index) { return positionOf(fields, index % length) / 32 * 4; };
        const uint64_t last = first + values.size() - 1;
        const uint64_t begin = first / length * rowBytes + wordOf(first);
        const uint64_t end = last / length * rowBytes + std::min(wordOf(last) + 8, rowBytes);
        const Scratch<uint8_t> bytes(end - begin + 1);
        words.read(begin, bytes.span().first(end - begin));
        bytes[end - begin] = 0;
        const CodeTable table = valuesOf(fields);
        forEachRun(length, first, values, [&](uint64_t row, uint64_t column, std::span<float> run) {
            const uint64_t start = std::max(begin, row * rowBytes);
            unpackRun(fields, table, &bytes[start - begin], start - row * rowBytes, column, run);
        });
    });
    if (fields.bits == 4 && fields.order == Stream && 2 * rowBytes == length) {
        Nibbles nibbles{words};
        std::ranges::copy_n(valuesOf(fields).begin(), std::ssize(nibbles.levels), nibbles.levels.begin());
        codes.source = std::make_shared<NibbleSource>(codes, std::move(nibbles));
    }
    return codes;
}

const Nibbles* nibblesOf(const TensorData& codes) {
    const auto* source = dynamic_cast<const NibbleSource*>(codes.source.get());
    return source ? &source->nibbles() : nullptr;
}

TensorData fieldsDownColumns(const TensorData& words, const Shape& shape, const Fields& fields) {
    const auto unpack = words.type->blockBytes == 1 ? unpackAcross<uint8_t> : unpackAcross<uint32_t>;
    return computed(shape, [=, length = rowLength(shape)](uint64_t first, std::span<float> values) {
        const CodeTable table = valuesOf(fields);
        forEachRun(length, first, values, [&](uint64_t row, uint64_t column, std::span<float> run) {
            unpack(words, fields, table, row, column, run);
        });
    });
}

TensorData exponentsAsScales(const TensorData& scales) {
    static const Type exponents = findType("F8_E8M0");
    return {scales.shape, scales.type == types::u8 ? exponents : scales.type, scales.bytes, scales.source};
}

} // namespace ws::packed
