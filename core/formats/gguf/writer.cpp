#include "core/formats/gguf/gguf.h"

#include <ranges>

namespace ws::gguf {
namespace {

void appendString(std::string& header, std::string_view text) {
    appendNumber<uint64_t>(header, text.size());
    header += text;
}

void appendType(std::string& header, ValueType type) {
    appendNumber(header, static_cast<uint32_t>(type));
}

void appendValue(std::string& header, const Value& value) {
    appendType(header, value.itemType);
    if (value.isArray)
        appendNumber<uint64_t>(header, value.size());
    if (value.itemType != ValueType::String)
        header += value.bytes;
    for (size_t index = 0; index < value.ends.size(); ++index)
        appendString(header, value.string(index));
    for (const ValuePtr& array : value.arrays)
        appendValue(header, *array);
}

} // namespace

FileImage layOut(uint32_t version, const Metadata& metadata, const std::vector<TensorPtr>& tensors) {
    const uint64_t alignment = alignmentOf(metadata);
    FileImage image{.header = "GGUF"};
    std::string& header = image.header;
    appendNumber<uint32_t>(header, version == 2 ? 2 : 3);
    appendNumber<uint64_t>(header, tensors.size());
    appendNumber<uint64_t>(header, metadata.entries.size());
    for (const auto& [key, value] : metadata.entries) {
        appendString(header, key);
        if (value->isArray)
            appendType(header, ValueType::Array);
        appendValue(header, *value);
    }

    uint64_t offset = 0;
    for (const TensorPtr& tensor : tensors) {
        appendString(header, tensor->name);
        appendNumber(header, static_cast<uint32_t>(tensor->data.shape.size()));
        for (const uint64_t dimension : std::views::reverse(tensor->data.shape))
            appendNumber(header, dimension);
        appendNumber(header, static_cast<uint32_t>(tensor->data.type->ggmlId));
        appendNumber(header, offset);
        offset = checkedAdd(offset, roundUp(tensor->data.bytes, alignment));
    }

    image.size = roundUp(header.size(), alignment);
    for (const TensorPtr& tensor : tensors)
        image.append(tensor->name, tensor->data, alignment);
    return image;
}

} // namespace ws::gguf
