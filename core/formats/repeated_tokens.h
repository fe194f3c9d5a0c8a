#pragma once

#include "core/model/metadata.h"

namespace ws {

/// Two ids that a loader cannot tell apart by their text.
struct RepeatedToken {
    size_t first = 0;
    size_t second = 0;

    auto operator<=>(const RepeatedToken&) const = default;
};

/// An empty token stands for an unused id, and repeats nothing.
std::vector<RepeatedToken> repeatedTokens(const Value& tokens);

/// The same among a GGUF's tokens as llama.cpp reads them: each ends at a zero byte, and an empty one is "[EMPTY_id]".
std::vector<RepeatedToken> repeatedTokens(const Metadata& keys);

/// `3 and 4 ("a"), 7 and 9 ("b") and 2 more`
QString listOfRepeats(const Value& tokens, const std::vector<RepeatedToken>& repeats);

/// What llama.cpp does about such repeats, in a sentence. Nothing if there are none.
QString repeatedTokensFault(const Metadata& keys, const std::vector<RepeatedToken>& repeats);

} // namespace ws
