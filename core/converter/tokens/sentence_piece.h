#pragma once

#include "core/converter/tokens/token_list.h"

namespace ws::converter {

/// From the bytes of a tokenizer.model. Throws if they are none.
TokenList readSentencePiece(const std::string& bytes, Remarks& remarks);

} // namespace ws::converter
