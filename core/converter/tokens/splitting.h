#pragma once

#include "core/converter/tokens/token_list.h"

/// How a tokenizer prepares a text before it merges, and what llama.cpp has for that.
namespace ws::converter {

/// Sets `tokenizer.ggml.pre`, and the keys for spaces and normalising. Throws if llama.cpp has nothing that splits
/// alike, unless a name is `chosen`.
void addSplittingKeys(Metadata& keys, FolderFiles& files, const TokenList& list, const std::string& chosen,
                      Remarks& remarks);

} // namespace ws::converter
