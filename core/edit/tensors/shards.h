#pragma once

#include "core/edit/edit.h"

/// Dividing a model among files. Each component of a pipeline is divided by itself.
namespace ws {

/// "4G" and "4GB" are 4 × 10⁹ bytes, as llama.cpp and the Hub count; "4GiB" is 4 × 2³⁰.
uint64_t parseSize(const QString& text);

/// No file is larger than `mostBytes`, header included, unless one tensor is. The tensors keep their order.
void splitIntoShards(Draft& draft, uint64_t mostBytes);

void mergeIntoOneFile(Draft& draft);

/// Numbers the shards anew without those that hold no tensor. The first of a GGUF may be for its keys alone.
void dropEmptyShards(Model& model);

/// Gives the shards the names of one numbered set, with an index if there are several. Empty ones go.
void renumberShards(Model& model);

} // namespace ws
