#include "core/formats/packed/strategy.h"

namespace ws::packed {
namespace {

bool promisesColumnGroups(const Settings& settings) {
    if (settings.isBy(Method::Gptq))
        return settings.quantConfig->settings["desc_act"].boolean() == true && settings.weights()->groupSize > 0;
    return settings.isBy(Method::CompressedTensors) && settings.weights() && settings.weights()->ordersColumns;
}

} // namespace

std::optional<BlockSize> blockSizeOf(const NumberFormat& format) {
    if (format.strategy == "tensor")
        return wholeTensor;
    if (format.strategy == "channel")
        return wholeRow;
    if (format.strategy == "group" && format.groupSize > 0)
        return BlockSize{1, format.groupSize};
    if (format.strategy == "block" && format.blockRows > 0 && format.blockColumns > 0)
        return BlockSize{format.blockRows, format.blockColumns};
    return std::nullopt;
}

std::optional<BlockSize> blockSizeImpliedBy(const Tensor* scales, const Shape& shape) {
    if (scales && scales->data.elements() == 1)
        return wholeTensor;
    if (scales && shape.size() == 2 && scales->data.shape == Shape{shape[0], 1})
        return wholeRow;
    return std::nullopt;
}

TensorPtr takePerBlock(StoredWeight& weight, Role role, Dtypes dtypes, const Shape& shape, BlockSize block) {
    if (block.rows == wholeTensor.rows)
        return weight.takeNumber(role, dtypes);
    Shape expected = blocksOf(shape, block);
    if (block.columns == wholeRow.columns && weight.has(role) && weight.find(role)->data.shape.size() == 1)
        expected.pop_back();
    return weight.take(role, dtypes, expected);
}

TensorPtr takeColumnGroups(StoredWeight& weight, const Settings& settings, uint64_t columns) {
    const Role role = settings.isBy(Method::Gptq) ? Role::QColumnGroups : Role::ColumnGroups;
    return weight.has(role) || promisesColumnGroups(settings) ? weight.take(role, "I32 I64", {columns}) : nullptr;
}

} // namespace ws::packed
