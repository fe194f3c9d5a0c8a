#pragma once

#include "core/edit/edit.h"

/// Changes to GGUF keys and safetensors metadata.
namespace ws {

/// In safetensors, every shard gets the key.
void setKey(Draft& draft, std::string_view key, ValuePtr value);
void removeKey(Draft& draft, std::string_view key);

/// Gives the key the value and the place that it has in `original`, or removes it if it is not there.
void restoreKey(Draft& draft, std::string_view key, const Metadata& original);

/// Replaces one item of an array with what `text` spells.
void setItem(Draft& draft, std::string_view key, size_t index, std::string_view text);

/// "KEY=VALUE" or "KEY:TYPE=VALUE". Without a type the key keeps the one it has.
void assignKey(Draft& draft, std::string_view assignment);

/// "KEY=FILE" or "KEY:TYPE=FILE": the value is the file's text, or for a chat template the template in it.
void assignKeyFromFile(Draft& draft, std::string_view assignment);

/// Why the key can be neither set nor removed, or nothing.
QString whyKeyIsLocked(Format format, std::string_view key);

/// Throws what setKey() would throw.
void verifyKey(Format format, std::string_view key, const Value& value);

} // namespace ws
