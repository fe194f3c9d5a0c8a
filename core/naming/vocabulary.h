#pragma once

#include "core/model/model.h"

namespace ws {

/// The tokens by id, from GGUF keys or tokenizer.json. Null if the model has none that can be read.
ValuePtr vocabularyOf(const Model& model);

/// Whether the tokens spell each byte with a printable letter, as GPT-2's do: "Ġ" for a space.
bool isByteLevel(const Value& tokens);

/// The bytes that a token stands for.
std::string tokenText(std::string_view token, bool spellsBytes);

/// Ignores what conversion to GGUF changes: padding tokens, and the spelling of spaces.
std::string vocabularyFingerprint(const Value& tokens);

} // namespace ws
