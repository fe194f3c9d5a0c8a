#include "core/base/limits.h"
#include "core/formats/packed/fields.h"
#include "core/formats/packed/strategy.h"
#include "core/model/arithmetic.h"

namespace ws::packed {
namespace {

using enum Role;

/// What the JSON in a `quant_state` tensor says.
struct QuantState {
    Shape shape;
    uint64_t blockSize = 0;
    uint64_t nestedBlockSize = 0; ///< 0 unless the scales are quantized too
    float nestedOffset = 0;
};

QuantState readState(const Tensor& part) {
    constexpr uint64_t longest = 1 << 16;
    if (part.data.bytes > longest)
        fail("it is longer than the limit of %1 bytes", longest);
    std::string text(part.data.bytes, '\0');
    part.data.read(0, writableBytes(std::span<char>(text)));
    const JsonPtr document = JsonDocument::parse(std::move(text));
    const Json json = document->root();
    QuantState state{.blockSize = json["blocksize"].count().value_or(0),
                     .nestedBlockSize = json["nested_blocksize"].count().value_or(0),
                     .nestedOffset = static_cast<float>(json["nested_offset"].number().value_or(0))};
    for (const Json size : json["shape"].children())
        state.shape.push_back(size.count().value_or(0));
    if (state.shape.empty() || state.shape.size() > limits::rank || elementCount(state.shape) == 0 ||
        state.blockSize == 0 || (state.nestedBlockSize > 0 && !json["nested_offset"].number()))
        fail("it lacks a shape, a block size or an offset");
    return state;
}

Fields fieldsBy(const Tensor& codeValues, uint64_t bits) {
    const auto table = std::make_shared<CodeTable>();
    codeValues.data.readValues(0, std::span(*table).first(size_t{1} << bits));
    return {.bits = bits, .order = bits == 4 ? Fields::Order::HighNibbleFirst : Fields::Order::Stream, .table = table};
}

} // namespace

Layout readBitsandbytes4(StoredWeight& weight, const Settings& settings) {
    const TensorPtr statePart = weight.takeAsItIs(State);
    const bool isFp4 = statePart ? statePart->name.ends_with("fp4") : settings.group && settings.group->scheme == "FP4";
    Layout layout{schemeNamed(isFp4 ? "FP4" : "NF4", 4)};
    if (!statePart) {
        weight.setFault(msg("%1.weight.quant_state.bitsandbytes__%2 is missing, and should hold the shape",
                            weight.module(), isFp4 ? "fp4" : "nf4"));
    }
    if (!weight.fault().isEmpty() || !statePart->whyMissing.isEmpty())
        return layout;
    const auto state = attempt([&] { return readState(*statePart); });
    if (!state) {
        weight.setFault(msg("%1 cannot be read, as %2", statePart->name, state.error().message()));
        return layout;
    }

    layout.shape = state->shape;
    const uint64_t count = elementCount(state->shape);
    const uint64_t blocks = divideRoundingUp(count, state->blockSize);
    // `bnb_4bit_quant_storage` gives the same bytes another dtype.
    const uint64_t bytes = divideRoundingUp(count, 2);
    const TensorPtr codes = weight.has(Weight) && weight.find(Weight)->data.bytes == bytes
                                ? weight.takeAsItIs(Weight)
                                : weight.take(Weight, "U8", {bytes, 1});
    const TensorPtr codeValues = weight.take(CodeValues, wideFloats, {16});
    const bool isNested = state->nestedBlockSize > 0;
    const TensorPtr maxima = weight.take(Absmax, isNested ? "U8" : wideFloats, {blocks});
    const TensorPtr outerMaxima =
        isNested ? weight.take(NestedAbsmax, wideFloats, {divideRoundingUp(blocks, state->nestedBlockSize)}) : nullptr;
    const TensorPtr outerValues = isNested ? weight.take(NestedCodeValues, wideFloats, {256}) : nullptr;
    layout.values = [=, state = *state] {
        TensorData scales = maxima->data;
        if (isNested) {
            scales = mapped(dequantized({fieldsAlongRows(scales, {1, blocks}, fieldsBy(*outerValues, 8)),
                                         outerMaxima->data,
                                         {1, state.nestedBlockSize}}),
                            [offset = state.nestedOffset](float scale) { return scale + offset; });
        }
        // Blocks run on from one row into the next.
        return dequantized(
            {fieldsAlongRows(codes->data, {1, count}, fieldsBy(*codeValues, 4)), scales, {1, state.blockSize}});
    };
    return layout;
}

Layout readBitsandbytes8(StoredWeight& weight) {
    Layout layout{schemeOfWidth("INT", 8)};
    const TensorPtr codes = weight.takeMatrix(Weight, "I8");
    if (!codes || codes->data.shape.size() != 2)
        return layout;
    layout.shape = codes->data.shape;
    layout.values = [codes, maxima = weight.take(RowMaxima, wideFloats, {codes->data.shape[0]}),
                     format = weight.has(RowFormat) ? weight.takeNumber(RowFormat, "U8") : nullptr] {
        if (format && numberIn(format->data) != 0)
            fail("%1 says that its codes are in tiles for a GPU, and not in rows", format->name);
        const TensorData products = dequantized({codes->data, maxima->data, wholeRow});
        return mapped(products, [](float product) { return product * (1.0F / 127); });
    };
    return layout;
}

} // namespace ws::packed
