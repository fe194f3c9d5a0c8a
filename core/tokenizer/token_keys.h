#pragma once

#include <cstdint>
#include <string_view>

/// The GGUF keys that hold a tokenizer.
namespace ws {

/// Numbered as GGUF numbers them.
enum class TokenType : uint8_t { Normal = 1, Unknown, Control, UserDefined, Unused, Byte };

namespace keys {

constexpr std::string_view tokenizerModel = "tokenizer.ggml.model";
constexpr std::string_view tokens = "tokenizer.ggml.tokens";
constexpr std::string_view tokenTypes = "tokenizer.ggml.token_type";
constexpr std::string_view scores = "tokenizer.ggml.scores";
constexpr std::string_view merges = "tokenizer.ggml.merges";
constexpr std::string_view chatTemplate = "tokenizer.chat_template";

} // namespace keys

inline bool holdsTokenId(std::string_view key) {
    return (key.starts_with("tokenizer.ggml.") && key.ends_with("_token_id")) ||
           key.ends_with(".decoder_start_token_id");
}

} // namespace ws
