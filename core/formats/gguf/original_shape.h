#pragma once

#include "core/model/model.h"

/// ComfyUI-GGUF stores some tensors as rows of 256, so that they are whole blocks, and keeps each true shape in a key.
namespace ws::gguf {

constexpr std::string_view originalShapePrefix = "comfy.gguf.orig_shape.";

inline std::string originalShapeKey(std::string_view tensorName) {
    return std::string(originalShapePrefix).append(tensorName);
}

/// The true shapes of a model's tensors. Without a key, that is the stored one.
class OriginalShapes {
public:
    explicit OriginalShapes(const Model& model);

    /// Throws a clause if the key is no shape of this tensor.
    const Shape& of(const Tensor& tensor) const;
    void verify(const Tensor& tensor) const { of(tensor); }

    /// For a search, which one bad key must not stop.
    const Shape& orStored(const Tensor& tensor) const;

    /// The value of the tensor's key, or null.
    ValuePtr keyOf(const Tensor& tensor) const;

private:
    struct Entry {
        ValuePtr value;
        std::optional<Shape> shape;
    };

    const Entry* find(const Tensor& tensor) const;

    std::unordered_map<std::string, Entry> m_byName;
};

/// Gives each key the name that `newNames` has for its tensor, and removes the keys of all other tensors.
void renameOriginalShapes(Metadata& metadata, const std::unordered_map<std::string, std::string>& newNames);

} // namespace ws::gguf
