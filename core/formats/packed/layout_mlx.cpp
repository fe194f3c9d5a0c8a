#include "core/formats/packed/fields.h"
#include "core/formats/packed/strategy.h"

namespace ws::packed {
namespace {

using enum Role;

struct FloatMode {
    std::string_view scheme;
    uint64_t bits = 0;
    uint64_t groupSize = 0;
    const CodeTable* codes = nullptr;
    std::string_view scaleType; ///< what the bytes are, although they are stored as U8
};

constexpr auto floatModes = std::to_array<FloatMode>({
    {"MXFP4", 4, 32, &small_floats::e2m1, "F8_E8M0"},
    {"NVFP4", 4, 16, &small_floats::e2m1, "F8_E4M3"},
    {"MXFP8", 8, 32, &small_floats::e4m3, "F8_E8M0"},
});

} // namespace

Layout readMlx(StoredWeight& weight, const Settings& settings) {
    const NumberFormat* numbers = settings.weights();
    if (!numbers || numbers->groupSize == 0 || !hasWord("2 3 4 5 6 8", std::to_string(numbers->bits)))
        return unknownLayout("MLX");
    const auto* mode = std::ranges::find_if(floatModes, [&](const FloatMode& each) {
        return each.bits == numbers->bits && each.groupSize == numbers->groupSize;
    });
    const std::string& modeName = settings.quantConfig->format;
    if ((numbers->isFloat && mode == floatModes.end()) ||
        (!modeName.empty() && !hasWord("affine mxfp4 nvfp4 mxfp8", modeName)))
        return unknownLayout("MLX");

    const bool isFloat = numbers->isFloat;
    Layout layout{isFloat ? schemeNamed(mode->scheme) : schemeOfWidth("MLX", numbers->bits)};
    const TensorPtr codes = weight.takeMatrix(Weight, "U32", 8);
    if (!codes || codes->data.shape.size() < 2)
        return layout;
    Shape shape = codes->data.shape;
    shape.back() = checkedMultiply(shape.back(), 32) / numbers->bits;
    const BlockSize block{1, numbers->groupSize};
    if (shape.back() % block.columns != 0) {
        weight.setFault(msg("%1 is [%2], and its rows should be whole groups of %3 codes of %4 bits", codes->name,
                            formatShape(codes->data.shape), block.columns, numbers->bits));
    }
    layout.shape = shape;
    const TensorPtr scales = weight.take(Scales, isFloat ? "U8" : wideFloats, blocksOf(shape, block));
    const TensorPtr biases = isFloat ? nullptr : weight.take(Biases, wideFloats, blocksOf(shape, block));
    layout.values = [=, bits = numbers->bits] {
        const Fields fields = isFloat ? Fields::of(bits, *mode->codes) : Fields{bits};
        ScaledCodes scaled{fieldsAlongRows(codes->data, shape, fields), scales->data, block, {}, dataOf(biases)};
        if (isFloat)
            scaled.scales.type = findType(mode->scaleType);
        return dequantized(std::move(scaled));
    };
    return layout;
}

} // namespace ws::packed
