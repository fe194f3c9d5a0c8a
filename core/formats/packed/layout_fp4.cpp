#include "core/formats/packed/fields.h"
#include "core/formats/packed/strategy.h"
#include "core/model/arithmetic.h"
#include "core/model/reorder.h"

namespace ws::packed {
namespace {

using enum Role;

constexpr BlockSize nvfp4Block{1, 16};

Shape shapeOfNibbles(const Tensor& codes) {
    Shape shape = codes.data.shape;
    shape.back() = checkedMultiply(shape.back(), 2);
    return shape;
}

TensorData floatsIn(const Tensor& codes) {
    return fieldsAlongRows(codes.data, shapeOfNibbles(codes), Fields::of(4, small_floats::e2m1));
}

/// compressed-tensors divides by its GlobalScale, and ModelOpt multiplies by its SecondScale.
Layout readNvfp4(StoredWeight& weight, Role codesRole, Role outerRole) {
    Layout layout{schemeNamed("NVFP4")};
    const TensorPtr codes = weight.takeMatrix(codesRole, "U8");
    if (!codes || codes->data.shape.size() != 2)
        return layout;
    layout.shape = shapeOfNibbles(*codes);
    if (weight.hasType(outerRole, "F32") && layout.shape->back() % nvfp4Block.columns == 0)
        layout.coding =
            Coding{Coding::Codes::Nvfp4, 1, nvfp4Block.columns, findType("F8_E4M3"), outerRole != GlobalScale};
    layout.values = [codes, scales = weight.take(Scale, "F8_E4M3", blocksOf(*layout.shape, nvfp4Block)),
                     outer = weight.takeNumber(outerRole, wideFloats), divides = outerRole == GlobalScale] {
        const auto withOuter = [divides, by = numberIn(outer->data)](float scale) {
            return divides ? scale / by : scale * by;
        };
        return dequantized({floatsIn(*codes), mapped(scales->data, withOuter), nvfp4Block});
    };
    return layout;
}

Layout readMxfp4(StoredWeight& weight) {
    Layout layout{schemeNamed("MXFP4")};
    const TensorPtr codes = weight.takeMatrix(PackedCodes, "U8");
    if (!codes || codes->data.shape.size() != 2)
        return layout;
    layout.shape = shapeOfNibbles(*codes);
    if (weight.has(Scale) && layout.shape->back() % mxBlock.columns == 0)
        layout.coding = Coding{Coding::Codes::Mxfp4, 1, mxBlock.columns, weight.find(Scale)->data.type};
    layout.values = [codes, scales = weight.take(Scale, exponents, blocksOf(*layout.shape, mxBlock))] {
        return dequantized({floatsIn(*codes), exponentsAsScales(scales->data), mxBlock});
    };
    return layout;
}

} // namespace

Layout readPackedFloats(StoredWeight& weight, const Settings& settings) {
    const uint64_t implied = weight.has(GlobalScale) || weight.hasType(Scale, "F8_E4M3") ? nvfp4Block.columns
                             : weight.hasType(Scale, exponents)                          ? mxBlock.columns
                                                                                         : 0;
    const uint64_t groupSize = settings.weights() ? settings.weights()->groupSize : implied;
    if (groupSize == nvfp4Block.columns)
        return readNvfp4(weight, PackedCodes, GlobalScale);
    return groupSize == mxBlock.columns ? readMxfp4(weight) : unknownLayout("packed");
}

Layout readModelOptFloats(StoredWeight& weight, const Settings& settings) {
    const NumberFormat* numbers = settings.weights();
    const bool isOtherSize = numbers && numbers->bits == 4 && numbers->groupSize != nvfp4Block.columns;
    if (isOtherSize || settings.quantConfig->settings["group_size"].count().value_or(16) != nvfp4Block.columns)
        return unknownLayout("ModelOpt");
    return readNvfp4(weight, Weight, SecondScale);
}

/// DeepSeek-V4 keeps MXFP4 experts among weights in FP8, with two codes in each I8.
Layout readNibblesInBytes(StoredWeight& weight, const Settings& settings) {
    const Role codesRole = weight.has(Bare) ? Bare : Weight;
    const Role scaleRole = scaleRoleOf(weight, settings);
    Layout layout{schemeNamed("MXFP4")};
    const TensorPtr codes = weight.takeMatrix(codesRole, nibbleCodes, 3);
    if (!weight.fault().isEmpty())
        return layout;
    const bool arePairs = weight.hasType(codesRole, "I8");
    const Shape& shape = layout.shape.emplace(arePairs ? shapeOfNibbles(*codes) : codes->data.shape);
    const Shape blocks = blocksOf(shape, mxBlock);
    // Unless the config says so, only the scales show that these bytes are no integers.
    if (settings.quantConfig->expertType != "fp4" &&
        !(weight.has(scaleRole) && weight.find(scaleRole)->data.shape == blocks))
        return unknownLayout("FP4 in I8");
    const Dtypes scaleTypes = weight.hasType(scaleRole, wideFloats) ? wideFloats : exponents;
    layout.values = [codes, arePairs, scales = weight.take(scaleRole, scaleTypes, blocks)] {
        return dequantized({arePairs ? floatsIn(*codes) : codes->data, exponentsAsScales(scales->data), mxBlock});
    };
    return layout;
}

Layout readExpertBlocks(StoredWeight& weight) {
    Layout layout{schemeNamed("MXFP4")};
    const Tensor* known = weight.has(Blocks) ? weight.find(Blocks) : weight.find(BlockScales);
    if (known->data.shape.size() != (weight.has(Blocks) ? 4 : 3)) {
        weight.setFault(msg("%1 is [%2], and should be [experts × rows × blocks%3]", known->name,
                            formatShape(known->data.shape), weight.has(Blocks) ? " × 16" : ""));
        return layout;
    }
    const uint64_t experts = known->data.shape[0];
    const uint64_t outputs = known->data.shape[1];
    const uint64_t blocks = known->data.shape[2];
    // An unquantized checkpoint has the inputs first.
    layout.shape = {experts, checkedMultiply(blocks, mxBlock.columns), outputs};
    layout.values = [codes = weight.take(Blocks, "U8", {experts, outputs, blocks, 16}),
                     scales = weight.take(BlockScales, exponents, {experts, outputs, blocks}), shape = *layout.shape] {
        TensorData pairs = codes->data;
        pairs.shape = {shape[0], shape[2], shape[1] / 2};
        return dequantized({fieldsDownColumns(transposed(pairs), shape, Fields::of(4, small_floats::e2m1)),
                            exponentsAsScales(transposed(scales->data)),
                            {mxBlock.columns, 1}});
    };
    return layout;
}

} // namespace ws::packed
