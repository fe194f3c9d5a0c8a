#pragma once

#include "core/audit/checkpoint.h"

/// A checkpoint's tensors, sorted into runs of layers for the rules that judge whether it loads.
namespace ws::rules {

/// A tensor that is stored, or that at least the index lists.
struct Entry {
    std::string_view name;
    const Identity* identity = nullptr;
    const Tensor* tensor = nullptr; ///< null if only the index has it
    size_t position = 0;

    bool isMatrix() const { return !tensor || tensor->data.shape.size() > 1; }

    /// Null where the stored shape may not be the weight's own, as under a quantization that we cannot read.
    const Shape* shape() const;
};

/// The layers under one path, by the numbers in their names.
using LayerRun = std::map<int, std::vector<Entry>>;

std::vector<Entry> entriesOf(const Checkpoint& checkpoint);

/// By the path before the numbers.
std::map<std::string_view, LayerRun> runsOf(std::span<const Entry> entries);

/// The language model's own layers, with any MTP layers that are numbered on from them.
LayerRun textRunOf(const Checkpoint& checkpoint, std::span<const Entry> entries);

/// Whether the settings say that the tensor's layer takes its keys or values from elsewhere, so that it needs no such
/// weight.
bool isUnusedKeyOrValue(const Checkpoint& checkpoint, const Identity& identity);

/// Whether the architecture's outline describes this very model, and not only one that converts to the same GGUF.
bool followsOutline(const Checkpoint& checkpoint);

/// "The config" or "The metadata"
QString declarerOf(const Checkpoint& checkpoint);

} // namespace ws::rules
