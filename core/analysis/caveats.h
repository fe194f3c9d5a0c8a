#pragma once

#include "core/formats/gguf/side_data.h"

namespace ws {

/// Finds what stands beside a weight, bears on it, and is not understood: a key that lists it, a tensor of its module,
/// a rotation in the quantization config. Such a weight can change its type, but its values may mean something else
/// in another model, and another model's something else in its place.
class Caveats {
public:
    /// The model outlives this.
    explicit Caveats(const Model& model);

    /// A sentence without its full stop that speaks of "these tensors", or nothing.
    QString of(const Tensor& tensor) const;

    /// The member of the quantization config that says that the weights are rotated, or nothing.
    const QString& rotation() const { return m_rotation; }

private:
    void findKeys();
    void findSiblings();
    void findRotation();

    const Model& m_model;
    gguf::LearnedScales m_learnedScales;
    std::unordered_map<std::string_view, std::string_view> m_keyByName;
    std::unordered_map<std::string_view, std::string_view> m_siblingByModule;
    QString m_rotation;
};

} // namespace ws
