#include "core/formats/packed/layout.h"

namespace ws::packed {
namespace {

using enum Role;

constexpr std::string_view compressedTensorsFormats =
    "nvfp4-pack-quantized mxfp4-pack-quantized mxfp8-quantized pack-quantized float-quantized int-quantized "
    "naive-quantized mixed-precision dense";

Layout readCompressedTensors(StoredWeight& weight, const Settings& settings) {
    const std::string_view format = settings.group ? std::string_view(settings.group->format) : "";
    if (!format.empty() && !hasWord(compressedTensorsFormats, format))
        return unknownLayout(format);
    const bool hasPlainCodes = weight.has(Weight) || weight.has(Bare);
    if (!weight.has(PackedCodes) && (hasPlainCodes || !format.contains("pack")))
        return readScaledBytes(weight, settings);
    const NumberFormat* numbers = settings.weights();
    const bool isDescribed = numbers && (!numbers->isFloat || numbers->bits == 4);
    const Settings used = isDescribed ? settings : Settings();
    return (isDescribed ? numbers->isFloat : weight.hasType(PackedCodes, "U8")) ? readPackedFloats(weight, used)
                                                                                : readPackedIntegers(weight, used);
}

Layout readModelOpt(StoredWeight& weight, const Settings& settings) {
    const NumberFormat* numbers = settings.weights();
    if (settings.group && (!numbers || (!numbers->isFloat && numbers->bits != 8)))
        return unknownLayout(settings.group->name.starts_with("group") ? "ModelOpt" : settings.group->name);
    const bool isNarrow = numbers && numbers->bits == 4 && !weight.hasType(Weight, byteFloats);
    return isNarrow || weight.hasType(Weight, "U8") ? readModelOptFloats(weight, settings)
                                                    : readScaledBytes(weight, settings);
}

Layout readByMethod(StoredWeight& weight, const Settings& settings) {
    switch (settings.quantConfig->method) {
    case Method::CompressedTensors:
        return readCompressedTensors(weight, settings);
    case Method::ModelOpt:
        return readModelOpt(weight, settings);
    case Method::BlockFp8:
        return weight.hasType(weight.has(Bare) ? Bare : Weight, nibbleCodes) ||
                       (settings.weights() && settings.weights()->bits == 4)
                   ? readNibblesInBytes(weight, settings)
                   : readScaledBytes(weight, settings);
    case Method::Gptq:
        return readGptq(weight, settings);
    case Method::Awq:
        return readAwq(weight, settings);
    case Method::Bitsandbytes:
        return weight.hasType(Weight, "I8") ? readBitsandbytes8(weight) : readBitsandbytes4(weight, settings);
    case Method::Mlx:
        return readMlx(weight, settings);
    default:
        return unknownLayout(settings.quantConfig->methodName.empty() ? "packed" : settings.quantConfig->methodName);
    }
}

/// Without a config, only a layout that its tensors settle is decoded.
Layout readByParts(StoredWeight& weight) {
    if (weight.has(PackedCodes))
        return readCompressedTensors(weight, {});
    if (weight.has(QWeight))
        return needsConfig(weight.has(QColumnGroups) ? "GPTQ" : "GPTQ or AWQ");
    // ComfyUI uses ModelOpt's names for another order of codes and scales.
    if (weight.has(SecondScale))
        return needsConfig("NVFP4");
    if (weight.has(Scales) && weight.hasType(Weight, "U32"))
        return needsConfig("MLX");
    const bool hasScale = weight.has(Scale) || weight.has(InverseScale);
    const bool hasBytes = weight.hasType(Weight, "I8") || weight.hasType(Weight, byteFloats) || weight.has(Bare);
    return hasScale && hasBytes ? readScaledBytes(weight, {}) : unknownLayout("packed");
}

Layout chooseAndRead(StoredWeight& weight, const Settings& settings) {
    if (!weight.foreignLayout().empty())
        return unknownLayout(weight.foreignLayout());
    if (settings.isBy(Method::Unknown))
        return readByMethod(weight, settings);
    if (isStackOfExperts(weight, settings))
        return readStackOfExperts(weight, settings);
    if (weight.has(Blocks) || (weight.has(BlockScales) && !weight.codesRole()))
        return readExpertBlocks(weight);
    if (weight.has(State) || weight.has(Absmax) || weight.has(CodeValues))
        return readBitsandbytes4(weight, settings);
    if (weight.has(RowMaxima))
        return readBitsandbytes8(weight);
    return settings.quantConfig ? readByMethod(weight, settings) : readByParts(weight);
}

} // namespace

Layout unknownLayout(std::string_view name) {
    return {.scheme = schemeNamed(name),
            .whyUnknown = msg("it is packed or scaled in a layout that Weightsmith does not decode (%1)", name)};
}

Layout needsConfig(std::string_view name) {
    return {.scheme = schemeNamed(name),
            .whyUnknown = msg("it is packed or scaled (%1), and no config says exactly how", name)};
}

Role scaleRoleOf(const StoredWeight& weight, const Settings& settings) {
    if (weight.has(InverseScale))
        return InverseScale;
    if (weight.has(Scale) || !settings.isBy(Method::BlockFp8))
        return Scale;
    return weight.has(RenamedScale) || !settings.quantConfig->expertType.empty() ? RenamedScale : InverseScale;
}

Layout readLayout(StoredWeight& weight, const Settings& settings) {
    Layout layout = chooseAndRead(weight, settings);
    // A part that the layout has no use for shows that it is some other layout, whatever else is amiss.
    const bool isJudged = layout.values || weight.has(Foreign) || weight.has(ForeignCodes) ||
                          (weight.has(RenamedScale) && !settings.isBy(Method::BlockFp8));
    if (const Tensor* extra = weight.leftOver(); extra && isJudged && layout.whyUnknown.isEmpty()) {
        // Without the module's name, all weights of one layout have the same reason.
        layout.whyUnknown = msg("it is packed or scaled in a layout that Weightsmith does not decode (%1 with “%2”)",
                                layout.scheme->name, std::string_view(extra->name).substr(weight.module().size()));
    }
    return layout;
}

} // namespace ws::packed
