#pragma once

#include "core/architectures/architecture.h"
#include "core/converter/tokens/token_list.h"

namespace ws::converter {

using TokenIds = std::unordered_map<std::string_view, uint64_t>;

struct SpecialTokens {
    std::map<std::string_view, uint64_t> ids; ///< by the word in their key: "bos", "padding"
    std::vector<uint64_t> named;              ///< all that tokenizer_config.json calls special
    std::vector<uint64_t> ends;               ///< all that end an answer
    bool addsBos = false;
    bool addsEos = false;
};

/// `ids` are those of all the list's tokens.
SpecialTokens findSpecialTokens(FolderFiles& files, const TokenList& list, const TokenIds& ids,
                                const Architecture::Tokens& rules, Remarks& remarks);

} // namespace ws::converter
