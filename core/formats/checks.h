#pragma once

#include "core/base/grouped_messages.h"
#include "core/model/model.h"

/// The checks that every reader makes.
namespace ws {

void report(Model& model, Problem::Severity severity, const QString& text, Problem::Cause cause = {});
void report(Model& model, Problem::Severity severity, const GroupedMessages& messages, Problem::Cause cause = {});

/// Marks the tensors that `file` ends before, reports them and any that overlap, and appends all to the model. Each
/// tensor's `dataOrder` is its offset in the file.
void addFileTensors(Model& model, const FilePtr& file, std::vector<Tensor> tensors);

/// Some converters write -1, as an unsigned number, for a token that the model does not have.
constexpr uint64_t noToken = 0xFFFFFFFF;

/// Reports repeated tensor names, keys and tokens, and special token ids outside the vocabulary.
void checkWholeModel(Model& model);

} // namespace ws
