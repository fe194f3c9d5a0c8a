#pragma once

#include "core/converter/folder_files.h"
#include "core/converter/remarks.h"
#include "core/tokenizer/token_keys.h"

#include <unordered_map>

namespace ws::converter {

/// A token that is cut out of a text before the rest is tokenized.
struct AddedToken {
    std::string text;
    bool isSpecial = false;
    bool isNormalized = false; ///< it is looked for after spaces have become "▁"
    bool takesSpaceAfter = false;
    bool hasOtherBounds = false; ///< it takes the space before it, or must be a whole word
};

/// A folder's vocabulary, with whatever its tokenizer files say about each token.
struct TokenList {
    bool isByteLevel = false; ///< else it falls back on bytes, as SentencePiece does
    std::vector<std::string> texts;
    std::vector<TokenType> types;
    std::vector<float> scores; ///< empty unless tokenizer.model gave them
    std::vector<std::pair<std::string_view, std::string_view>> merges;
    std::map<uint64_t, AddedToken> added;
    std::optional<bool> addsSpace;          ///< by tokenizer.model
    std::shared_ptr<std::string> mergeText; ///< what `merges` point into, if that is no JSON

    void put(uint64_t id, std::string_view text, TokenType type);
};

/// From tokenizer.json, tokenizer.model, or vocab.json and merges.txt. The files outlive the list. Throws if there is
/// no tokenizer, or one of a kind that does not convert.
TokenList readTokenList(FolderFiles& files, Remarks& remarks);

/// The steps of a normalizer, a pre-tokenizer or a post-processor, with any sequences among them laid flat.
std::vector<Json> stepsOf(Json description);

} // namespace ws::converter
