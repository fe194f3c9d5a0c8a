#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// The `post_processor` of a tokenizer.json, which names the tokens that are put around each text.
namespace ws {

enum class TextEnd : uint8_t { Start, Finish };

/// Its JSON with another token wherever it adds `oldText` at that end of a text.
std::string withAddedToken(const std::string& json, TextEnd end, std::string_view oldText, std::string_view text,
                           uint64_t id);

} // namespace ws
