#pragma once

#include "core/architectures/answer.h"
#include "core/model/model.h"

/// What llama.cpp asks of a GGUF's tensors. `architecture` is a value of `general.architecture`, and tensors go by
/// their GGUF names.
namespace ws {

/// Whether the model is a GGUF for llama.cpp to run, and not a voice, a selection or another program's model.
bool isForLlamaCpp(const Model& model);

/// Whether the model is an mmproj file.
bool isProjectorFile(const Model& model);

/// Whether llama.cpp aborts on this tensor, or misreads it, in any type but F32.
bool needsF32(std::string_view architecture, std::string_view tensorName, const Shape& shape);

/// Whether llama.cpp loads a model of this architecture that has an `output.weight`, and uses it as the head.
Answer takesOwnHead(std::string_view architecture);

/// Whether llama.cpp takes the embeddings for the head where `output.weight` is absent.
Answer tiesAbsentHead(std::string_view architecture);

/// Whether every llama.cpp that we support multiplies the weight, and nothing else, by an `X.scale` beside it.
Answer appliesScale(std::string_view architecture, std::string_view weightName, bool hasBias);

/// Whether llama.cpp is known to apply a GGUF adapter's factors to this weight. It loads them for any, and then ignores
/// those of the weights that its graph multiplies directly.
bool appliesAdapter(std::string_view architecture, std::string_view weightName);

/// Whether the `X.scale` beside this weight is a parameter of the model in its own right, and no mere part of how the
/// weight is stored.
bool hasLearnedScale(std::string_view architecture, std::string_view weightName);

} // namespace ws
