#pragma once

#include "core/architectures/architecture.h"
#include "core/model/model.h"

namespace ws {

struct ExpectedTensor {
    std::string name;
    Shape shape;
    bool isOptional = false;
    std::string savedName; ///< of a GGUF tensor: roughly what a checkpoint calls it, for messages
};

/// The tensors that a model's settings imply for its language model, with the names and shapes that they have in
/// `format`, which need not be the model's own. Hugging Face names are those of a checkpoint without towers, with a
/// tensor for each expert; identify() sees through other prefixes. Nothing if the architecture has no outline. Throws
/// if a setting is missing or absurd.
std::optional<std::vector<ExpectedTensor>> expectedTensors(const Model& model, Format format);

/// The same from keys alone.
std::vector<ExpectedTensor> expectedTensors(const Architecture& architecture, LayerSettings settings);

/// The tensors of an mmproj file.
std::vector<ExpectedTensor> expectedTensors(const Projector& projector, LayerSettings settings);

} // namespace ws
