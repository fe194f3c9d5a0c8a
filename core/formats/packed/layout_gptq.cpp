#include "core/formats/packed/fields.h"
#include "core/formats/packed/strategy.h"
#include "core/model/arithmetic.h"
#include "core/model/reorder.h"

// GPTQ and AWQ share their names, and store every part with the inputs first.
namespace ws::packed {
namespace {

using enum Role;

std::string formatOf(const Settings& settings) {
    return QByteArray::fromStdString(settings.quantConfig->format).toLower().toStdString();
}

BlockSize groupOf(const NumberFormat& numbers) {
    return numbers.groupSize > 0 ? BlockSize{1, numbers.groupSize} : wholeRow;
}

/// The first format stores each zero point less one. A zero point of 0 then wraps around, and borrows from its
/// neighbour or not, as the writer happened to do it.
TensorData restoredZeros(const TensorData& stored, uint64_t bits, const std::string& name) {
    const auto wrapped = static_cast<float>((1U << bits) - 1);
    return computed(stored.shape, [=](uint64_t first, std::span<float> zeros) {
        stored.readValues(first, zeros);
        if (std::ranges::count(zeros, wrapped) > 0)
            fail("%1 holds a zero point that has wrapped around, which GPTQ's loaders read in different ways.", name);
        for (float& zero : zeros)
            zero += 1;
    });
}

} // namespace

Layout readGptq(StoredWeight& weight, const Settings& settings) {
    const Json config = settings.quantConfig->settings;
    const std::string format = config["is_marlin_format"].boolean() == true ? "marlin" : formatOf(settings);
    if (!format.empty() && !hasWord("gptq gptq_v2", format))
        return unknownLayout(format);
    const uint64_t bits = settings.weights() ? settings.weights()->bits : 0;
    const bool hasOtherWords = config["pack_dtype"].isString() && config["pack_dtype"].string() != "int32";
    if (!hasWord("2 3 4 8", std::to_string(bits)) || hasOtherWords)
        return unknownLayout("GPTQ");

    Layout layout{schemeOfWidth("GPTQ", bits)};
    const TensorPtr codes = weight.takeMatrix(QWeight, "I32");
    if (!codes || codes->data.shape.size() != 2)
        return layout;
    const Shape shape{codes->data.shape[1], checkedMultiply(codes->data.shape[0], 32) / bits};
    const BlockSize block = groupOf(*settings.weights());
    const uint64_t groups = blocksOf(shape, block).back();
    layout.shape = shape;
    layout.values = [=, scales = weight.take(Scales, wideFloats, {groups, shape[0]}),
                     zeros =
                         weight.take(QZeros, "I32", {groups, divideRoundingUp(checkedMultiply(shape[0], bits), 32)}),
                     order = takeColumnGroups(weight, settings, shape[1]), isLessOne = format != "gptq_v2"] {
        const TensorData stored = fieldsDownColumns(transposed(zeros->data), {shape[0], groups}, {bits});
        return dequantized({.codes = fieldsAlongRows(transposed(codes->data), shape, {bits}),
                            .scales = transposed(scales->data),
                            .block = block,
                            .zeros = isLessOne ? restoredZeros(stored, bits, zeros->name) : stored,
                            .columnGroups = dataOf(order)});
    };
    return layout;
}

Layout readAwq(StoredWeight& weight, const Settings& settings) {
    const Json config = settings.quantConfig->settings;
    if (const std::string format = formatOf(settings); !format.empty() && format != "gemm")
        return unknownLayout("AWQ " + format);
    if (!settings.weights() || settings.weights()->bits != 4 || config["zero_point"].boolean() == false ||
        config["backend"].string() == "llm-awq")
        return unknownLayout("AWQ");

    Layout layout{schemeOfWidth("AWQ", 4)};
    const TensorPtr codes = weight.takeMatrix(QWeight, "I32");
    if (!codes || codes->data.shape.size() != 2)
        return layout;
    const Shape shape{checkedMultiply(codes->data.shape[1], 8), codes->data.shape[0]};
    const BlockSize block = groupOf(*settings.weights());
    const uint64_t groups = blocksOf(shape, block).back();
    layout.shape = shape;
    layout.values = [=, scales = weight.take(Scales, wideFloats, {groups, shape[0]}),
                     zeros = weight.take(QZeros, "I32", {groups, shape[0] / 8})] {
        const Fields fields{4, Fields::Order::Awq};
        return dequantized({fieldsDownColumns(transposed(codes->data), shape, fields), transposed(scales->data), block,
                            fieldsDownColumns(transposed(zeros->data), {shape[0], groups}, fields)});
    };
    return layout;
}

} // namespace ws::packed
