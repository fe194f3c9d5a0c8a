#pragma once

#include "core/architectures/architecture.h"
#include "core/converter/folder_files.h"
#include "core/converter/remarks.h"

namespace ws::converter {

struct TokenizerRequest {
    Architecture::Tokens rules;
    uint64_t rows = 0;     ///< of the embeddings, which is how many tokens a GGUF must have
    std::string splitting; ///< the user's choice, or nothing
};

/// Writes the folder's tokenizer and its chat templates. Throws if that cannot be done.
void addTokenizerKeys(Metadata& keys, FolderFiles& files, const TokenizerRequest& request, Remarks& remarks);

} // namespace ws::converter
