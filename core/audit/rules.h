#pragma once

#include "core/audit/reference_check.h"

#include <set>

/// The rules that need only headers and config, one group a file.
namespace ws::rules {

using enum Finding::Severity;

/// Whatever the config declares is there, in every layer.
void checkPresence(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings);

/// Layers of one kind have the same weights in the same shapes, and all their experts. With `isOutlined`, the
/// language model's weights have been counted already.
void checkLayers(const Checkpoint& checkpoint, bool isOutlined, Findings& findings);

/// Tensors have the names that a loader looks for, and each has a place in the model.
void checkNames(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings);

/// The sizes that the settings give are those that the tensors agree on. Returns whether they are.
bool checkSettings(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings);

/// Each tower and projector has the matrices that transformers gives it, in the sizes that the settings imply. Returns
/// whether the sizes fit.
bool checkParts(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings);

/// Every tensor of the architecture's outline is there, and with `withShapes` in its shape. Returns false if there is
/// no outline to judge by.
bool checkOutline(const Checkpoint& checkpoint, bool withShapes, Findings& findings);

/// No weight is empty, and with `withWidths` each fits the width of its tower.
void checkShapes(const Checkpoint& checkpoint, bool withWidths, Findings& findings);

/// The files are whole, and so is each packed weight.
void checkFiles(const Checkpoint& checkpoint, Findings& findings);

/// What is best left alone is not quantized, unless its family is `allowed`.
void checkPrecision(const Checkpoint& checkpoint, const std::set<Family>& allowed, const ReferenceCheck* reference,
                    Findings& findings);

/// What is quantized is what the quantization config says.
void checkQuantConfig(const Checkpoint& checkpoint, Findings& findings);

/// The head, the embeddings, the tokenizer and the token ids agree.
void checkVocabulary(const Checkpoint& checkpoint, Findings& findings);

/// A GGUF has the keys that llama.cpp needs, is what its label says, and its projector fits it.
void checkGguf(const Checkpoint& checkpoint, Findings& findings);

} // namespace ws::rules
