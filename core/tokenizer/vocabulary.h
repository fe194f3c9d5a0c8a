#pragma once

#include "core/model/model.h"

namespace ws {

/// The tokens by id, from GGUF keys or tokenizer.json. Null if the model has none that can be read.
ValuePtr vocabularyOf(const Model& model);

/// The same from the contents of a tokenizer.json.
ValuePtr vocabularyInJson(Json root);

/// The first token that is stored as `text`.
std::optional<size_t> idOfToken(const Value& tokens, std::string_view text);

/// Whether the tokens spell each byte with a printable letter, as GPT-2's do: "Ġ" for a space.
bool isByteLevel(const Value& tokens);

/// Whether the token has the form "<0x41>", which stands for one byte.
bool isByteToken(std::string_view token);

/// The bytes that a token stands for.
std::string tokenText(std::string_view token, bool spellsBytes);

/// Ignores what conversion to GGUF changes: padding tokens, and the spelling of spaces.
std::string vocabularyFingerprint(const Value& tokens);

} // namespace ws
