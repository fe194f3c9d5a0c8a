#pragma once

#include "core/audit/checkpoint.h"
#include "core/audit/findings.h"

#include <set>

/// The rules that need only headers and config, one group a file.
namespace ws::rules {

using enum Finding::Severity;

/// Whatever the config declares is there, in every layer. Returns the families for which that is not so.
std::set<Family> checkPresence(const Checkpoint& checkpoint, Findings& findings);

/// The files are whole, and so is each packed weight.
void checkFiles(const Checkpoint& checkpoint, Findings& findings);

/// What is best left alone is not quantized, unless its family is `allowed`.
void checkPrecision(const Checkpoint& checkpoint, const std::set<Family>& allowed, Findings& findings);

/// What is quantized is what the quantization config says.
void checkQuantConfig(const Checkpoint& checkpoint, Findings& findings);

/// The head, the embeddings, the tokenizer and the token ids agree.
void checkVocabulary(const Checkpoint& checkpoint, Findings& findings);

/// A GGUF is what its label says, and its projector fits it.
void checkGguf(const Checkpoint& checkpoint, Findings& findings);

} // namespace ws::rules
