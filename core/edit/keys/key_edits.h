#pragma once

#include "core/edit/edit.h"

/// Changes to GGUF keys and safetensors metadata.
namespace ws {

void setKey(Draft& draft, std::string_view key, ValuePtr value);
void removeKey(Draft& draft, std::string_view key);

/// "KEY=VALUE" or "KEY:TYPE=VALUE". Without a type the key keeps the one it has.
void assignKey(Draft& draft, std::string_view assignment);

/// "KEY=FILE" or "KEY:TYPE=FILE": the value is what the file holds.
void assignKeyFromFile(Draft& draft, std::string_view assignment);

} // namespace ws
