#pragma once

#include <cstdint>

namespace ws {

/// What a table has to say. Whatever it does not list is unknown, never the ordinary case.
enum class Answer : uint8_t { Unknown, No, Yes };

} // namespace ws
