#pragma once

#include "core/edit/edit.h"

namespace ws {

/// Gives a token of a GGUF another text and, if there is one, another type.
void setToken(Draft& draft, size_t id, std::string_view text, std::optional<uint32_t> type);

} // namespace ws
