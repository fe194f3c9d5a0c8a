#pragma once

#include "core/architectures/common.h"

/// The experts of DeepSeek, which GLM has too: dense layers first, then routed experts in groups beside shared ones.
namespace ws::families {

/// With `others` added.
std::vector<Setting> routingSettings(std::vector<Setting> others);

/// Each expert is scored by itself, and a bias shifts which are chosen.
void translateSigmoidRouting(Translation& config);

Rows routedAndSharedExperts();

/// GLM ends its turn by opening the next. A tokenizer without these tokens is not touched.
constexpr Architecture::Tokens glmTokens{.turnEnds = "<|user|> <|observation|>", .start = "[gMASK]"};

} // namespace ws::families
