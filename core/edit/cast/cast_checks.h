#pragma once

#include "core/edit/cast/cast.h"

/// What a plan says about the voice and the model as wholes, apart from their tensors.
namespace ws {

/// False if there is no point in planning the tensors.
bool checkCastInputs(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts, CastPlan& plan);

/// Asks if the voice seems to be for another model.
void askAboutModels(const CastInputs& inputs, const CastOptions& options, bool touchesVocabulary, CastPlan& plan);

/// Says what of the voice's tokenizer comes along or stays behind, and returns whether it comes. `rows` is what the
/// embeddings have afterwards.
bool planTokenizer(const CastInputs& inputs, const CastOptions& options, uint64_t rows, CastPlan& plan);

} // namespace ws
