#pragma once

#include "core/model/model.h"

namespace ws {

/// The tokens by id, from GGUF keys or tokenizer.json. Null if the model has none that can be read.
ValuePtr vocabularyOf(const Model& model);

/// Ignores what conversion to GGUF changes: padding tokens, and the spelling of spaces.
std::string vocabularyFingerprint(const Value& tokens);

} // namespace ws
