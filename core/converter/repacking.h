#pragma once

#include "core/converter/sorting.h"
#include "core/naming/transform.h"

/// Putting a GGUF tensor together from the pieces that a checkpoint has of it.
namespace ws::converter {

struct Piece {
    const Input* input = nullptr;
    Link link;
};

/// The inlays, which cover the shape, as one tensor: in their type if they share one, and else in F32.
TensorData joined(const Shape& shape, std::vector<Inlay> inlays);

/// A tensor of the outline.
struct Destination {
    const Matcher& matcher;
    const ModelFacts& facts;
    size_t position = 0;
    Shape shape;
    bool hasBias = false;
};

/// Gives `tensor`, which has its name, the very codes and scales of packed pieces. If llama.cpp could not use them so,
/// it leaves the tensor alone and returns a clause that says why.
QString repackInto(Tensor& tensor, const Destination& destination, const std::vector<Piece>& pieces);

} // namespace ws::converter
