#pragma once

#include "core/edit/edit.h"

/// Which token starts a text, ends it, or pads it. docs/editing.md lists the keys and files that follow.
namespace ws {

enum class TokenRole : uint8_t { Bos, Eos, Padding };

/// From "bos", "eos" or "pad". Throws for any other word.
TokenRole tokenRoleNamed(std::string_view name);

/// In a GGUF this sets one key, and in a folder it changes every file that states the role.
void setTokenRole(Draft& draft, TokenRole role, uint64_t id);

/// The same for the token that is stored as `text`.
void setTokenRole(Draft& draft, TokenRole role, std::string_view text);

} // namespace ws
