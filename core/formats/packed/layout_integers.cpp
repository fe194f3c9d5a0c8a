#include "core/formats/packed/fields.h"
#include "core/formats/packed/strategy.h"

namespace ws::packed {
namespace {

using enum Role;
using enum Fields::Order;

constexpr uint64_t widestField = 8;

uint64_t wordsFor(uint64_t count, uint64_t bits, Fields::Order order) {
    return order == Stream ? divideRoundingUp(checkedMultiply(count, bits), 32) : divideRoundingUp(count, 32 / bits);
}

Shape shapeIn(const Tensor& part) {
    std::array<int64_t, 2> wide{};
    std::array<int32_t, 2> narrow{};
    part.data.read(0, part.data.bytes == sizeof wide ? writableBytes(std::span<int64_t>(wide))
                                                     : writableBytes(std::span<int32_t>(narrow)));
    // A negative size becomes one that fits no codes.
    return {static_cast<uint64_t>(wide[0] + narrow[0]), static_cast<uint64_t>(wide[1] + narrow[1])};
}

/// Rows are whole groups, so where those are whole words too, the header gives their length.
std::optional<uint64_t> columnsByConfig(const NumberFormat* numbers, uint64_t words) {
    if (!numbers || numbers->strategy != "group" || numbers->groupSize == 0 || 32 % numbers->bits != 0)
        return std::nullopt;
    const uint64_t perWord = 32 / numbers->bits;
    const uint64_t columns = checkedMultiply(words, perWord);
    return numbers->groupSize % perWord == 0 && columns % numbers->groupSize == 0 ? std::optional(columns)
                                                                                  : std::nullopt;
}

/// The one width that makes so many words of a row, or 0.
uint64_t onlyWidthFor(uint64_t columns, uint64_t words) {
    uint64_t found = 0;
    for (uint64_t bits = 1; bits <= widestField; ++bits) {
        if (wordsFor(columns, bits, Stream) != words && wordsFor(columns, bits, WholeInWords) != words)
            continue;
        if (std::exchange(found, bits) != 0)
            return 0;
    }
    return found;
}

/// Without a config. The library only makes groups that divide a row.
std::optional<BlockSize> blockSizeByShape(const Tensor* scales, const Shape& shape) {
    const Shape stored = scales ? scales->data.shape : Shape();
    if (stored.size() == 2 && stored[0] == shape[0] && stored[1] > 1 && shape[1] > 0 && shape[1] % stored[1] == 0)
        return BlockSize{1, shape[1] / stored[1]};
    return blockSizeImpliedBy(scales, shape);
}

/// Those of rows and groups are packed down the columns, except by the oldest releases.
TensorPtr takeZeros(StoredWeight& weight, const Shape& shape, BlockSize block, const Fields& fields) {
    if (block.rows != 1 || weight.hasType(ZeroPoint, "I8"))
        return takePerBlock(weight, ZeroPoint, "I8", shape, block);
    return weight.take(ZeroPoint, "I32",
                       {wordsFor(shape[0], fields.bits, fields.order), blocksOf(shape, block).back()});
}

/// Our encoder takes rows of whole groups of nibbles, which are whole words, and writes none of the `furtherParts`.
std::optional<Coding> codingOfIntegers(uint64_t bits, BlockSize block, uint64_t columns, const TensorPtr& scales,
                                       const std::vector<TensorPtr>& furtherParts) {
    if (bits != 4 || !scales || !std::ranges::all_of(furtherParts, std::logical_not()))
        return std::nullopt;
    const uint64_t group = std::min(block.columns, columns);
    if (block.rows != 1 || group == 0 || group % 8 != 0 || columns % group != 0)
        return std::nullopt;
    return Coding{Coding::Codes::Int4, 1, group, scales->data.type};
}

} // namespace

Layout readPackedIntegers(StoredWeight& weight, const Settings& settings) {
    const NumberFormat* numbers = settings.weights();
    if (numbers && (numbers->bits == 0 || numbers->bits > widestField || !blockSizeOf(*numbers)))
        return unknownLayout("pack-quantized");
    if (weight.has(PackedCodes) && weight.find(PackedCodes)->data.shape.size() > 2)
        return unknownLayout("pack-quantized");
    Layout layout{numbers ? schemeOfWidth("INT", numbers->bits) : schemeNamed("pack-quantized")};
    const TensorPtr codes = weight.takeMatrix(PackedCodes, "I32");
    if (!weight.fault().isEmpty())
        return layout;
    const uint64_t rows = codes->data.shape[0];
    const uint64_t words = codes->data.shape[1];
    const TensorPtr trueShape = weight.take(TrueShape, "I64 I32", {2});
    if (const auto columns = columnsByConfig(numbers, words))
        layout.shape = {rows, *columns};
    else if (weight.fault().isEmpty() && trueShape->whyMissing.isEmpty())
        layout.shape = shapeIn(*trueShape);
    else
        return layout;
    const Shape& shape = *layout.shape;
    if (shape[0] != rows || shape[1] / 32 > words) {
        weight.setFault(msg("%1 says [%2], which does not fit %3 [%4]", trueShape->name, formatShape(shape),
                            codes->name, formatShape(codes->data.shape)));
        return {layout.scheme};
    }

    const uint64_t bits = numbers ? numbers->bits : onlyWidthFor(shape[1], words);
    const std::optional<BlockSize> block =
        numbers ? blockSizeOf(*numbers) : blockSizeByShape(weight.find(Scale), shape);
    if (bits == 0 || !block)
        return needsConfig("pack-quantized");
    if (!numbers)
        layout.scheme = schemeOfWidth("INT", bits);
    // Older releases kept each field within a word. Only the number of words tells the two apart.
    const bool fitsOlder = 32 % bits != 0 && words == wordsFor(shape[1], bits, WholeInWords);
    if (fitsOlder && words == wordsFor(shape[1], bits, Stream))
        layout.whyUnknown = msg("it is packed in rows so short that they fit two layouts of %1", layout.scheme->name);
    const Fields fields{bits, fitsOlder ? WholeInWords : Stream, -static_cast<float>(1U << (bits - 1))};
    weight.take(PackedCodes, "I32", {rows, wordsFor(shape[1], bits, fields.order)});

    const TensorPtr scales = takePerBlock(weight, Scale, wideFloats, shape, *block);
    const bool hasZeros = weight.has(ZeroPoint) || (numbers && numbers->isSymmetric == false);
    const TensorPtr zeros = hasZeros ? takeZeros(weight, shape, *block, fields) : nullptr;
    const bool areZerosPacked = weight.hasType(ZeroPoint, "I32");
    const TensorPtr groups = takeColumnGroups(weight, settings, shape[1]);
    layout.coding = codingOfIntegers(bits, *block, shape[1], scales, {zeros, groups});
    layout.values = [=, block = *block] {
        if (shapeIn(*trueShape) != shape)
            fail("%1 says [%2], and its codes are [%3]", trueShape->name, formatShape(shapeIn(*trueShape)),
                 formatShape(shape));
        return dequantized({.codes = fieldsAlongRows(codes->data, shape, fields),
                            .scales = scales->data,
                            .block = block,
                            .zeros = zeros && areZerosPacked
                                         ? fieldsDownColumns(zeros->data, blocksOf(shape, block), fields)
                                         : dataOf(zeros),
                            .columnGroups = dataOf(groups)});
    };
    return layout;
}

} // namespace ws::packed
