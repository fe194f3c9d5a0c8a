#include "core/formats/gguf/original_shape.h"

#include "core/base/limits.h"

namespace ws::gguf {
namespace {

std::optional<std::string> tensorOf(const std::string& key) {
    return key.starts_with(originalShapePrefix) ? std::optional(key.substr(originalShapePrefix.size())) : std::nullopt;
}

/// The key is row-major, unlike the dimensions in a tensor's record.
std::optional<Shape> shapeIn(const Value& value) {
    if (!value.isArray || value.size() > limits::rank)
        return std::nullopt;
    Shape shape;
    for (size_t index = 0; index < value.size(); ++index) {
        const std::optional<uint64_t> dimension = value.count(index);
        if (!dimension)
            return std::nullopt;
        shape.push_back(*dimension);
    }
    return shape;
}

bool holdsAllOf(const Shape& shape, const Tensor& tensor) {
    return attempt([&] { return elementCount(shape) == tensor.data.elements(); }).value_or(false);
}

} // namespace

OriginalShapes::OriginalShapes(const Model& model) {
    if (model.format != Format::Gguf)
        return;
    for (const Shard& shard : model.shards) {
        for (const auto& [key, value] : shard.metadata.entries) {
            if (const auto name = tensorOf(key))
                m_byName.try_emplace(*name, Entry{value, shapeIn(*value)});
        }
    }
}

const OriginalShapes::Entry* OriginalShapes::find(const Tensor& tensor) const {
    const auto found = m_byName.find(tensor.name);
    return found == m_byName.end() ? nullptr : &found->second;
}

const Shape& OriginalShapes::of(const Tensor& tensor) const {
    const Entry* entry = find(tensor);
    if (!entry)
        return tensor.data.shape;
    if (!entry->shape)
        fail("the key %1 is not a list of dimensions", originalShapeKey(tensor.name));
    if (!holdsAllOf(*entry->shape, tensor))
        fail("the key %1 says %2, but the tensor has %3 values", originalShapeKey(tensor.name),
             formatShape(*entry->shape), tensor.data.elements());
    return *entry->shape;
}

const Shape& OriginalShapes::orStored(const Tensor& tensor) const {
    const Entry* entry = find(tensor);
    return entry && entry->shape && holdsAllOf(*entry->shape, tensor) ? *entry->shape : tensor.data.shape;
}

ValuePtr OriginalShapes::keyOf(const Tensor& tensor) const {
    const Entry* entry = find(tensor);
    return entry ? entry->value : nullptr;
}

void renameOriginalShapes(Metadata& metadata, const std::unordered_map<std::string, std::string>& newNames) {
    std::erase_if(metadata.entries, [&](const Metadata::Entry& entry) {
        const auto name = tensorOf(entry.key);
        return name && !newNames.contains(*name);
    });
    for (Metadata::Entry& entry : metadata.entries) {
        if (const auto name = tensorOf(entry.key))
            entry.key = originalShapeKey(newNames.at(*name));
    }
}

} // namespace ws::gguf
