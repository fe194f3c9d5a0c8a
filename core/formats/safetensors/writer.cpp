#include "core/base/json_writer.h"
#include "core/base/limits.h"
#include "core/formats/safetensors/safetensors.h"

#include <numeric>

namespace ws::safetensors {
namespace {

/// Positions in `tensors`, in the order of their data. New tensors go last and widest first, which keeps them aligned.
std::vector<size_t> dataOrderOf(const std::vector<TensorPtr>& tensors) {
    std::vector<size_t> order(tensors.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t position) {
        const Tensor& tensor = *tensors[position];
        return std::tuple(tensor.dataOrder, tensor.data.bytes > 0, -tensor.data.type->bitsPerWeight());
    });
    return order;
}

} // namespace

bool canHoldName(std::string_view name) {
    return name != "__metadata__" && isUtf8(name);
}

FileImage layOut(const Shard& shard, const std::vector<TensorPtr>& tensors) {
    const std::vector<size_t> order = dataOrderOf(tensors);
    std::vector<uint64_t> offsets(tensors.size());
    uint64_t offset = 0;
    for (const size_t position : order) {
        offsets[position] = offset;
        offset = checkedAdd(offset, tensors[position]->data.bytes);
    }

    JsonWriter json;
    json.beginObject();
    if (!shard.metadata.entries.empty()) {
        json.key("__metadata__").beginObject();
        for (const auto& [key, value] : shard.metadata.entries)
            json.key(key).string(value->string());
        json.endObject();
    }
    for (size_t position = 0; position < tensors.size(); ++position) {
        const TensorData& data = tensors[position]->data;
        json.key(withoutComponent(tensors[position]->name, shard.component)).beginObject();
        json.key("dtype").string(data.type->name).key("shape").counts(data.shape);
        json.key("data_offsets").counts(std::array{offsets[position], offsets[position] + data.bytes}).endObject();
    }
    std::string text = json.endObject().text();
    text.resize(roundUp(text.size(), 8), ' ');
    if (text.size() > limits::jsonBytes)
        fail("The header would be %1 bytes, past the limit of %2 for safetensors.", text.size(), limits::jsonBytes);

    std::string length;
    appendNumber<uint64_t>(length, text.size());
    FileImage image = FileImage::ofText(length + text);
    for (const size_t position : order)
        image.append(tensors[position]->name, tensors[position]->data);
    return image;
}

} // namespace ws::safetensors
