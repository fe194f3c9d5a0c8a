#pragma once

#include "core/base/job.h"
#include "core/model/model.h"

/// What the user's llama.cpp makes of a chat template. It renders a conversation of its own whenever it starts a chat,
/// so it is started on a model of a few kilobytes that has the template, whatever the size of the real one.
namespace ws {

/// The tokens that a template can name as `bos_token` and `eos_token`.
struct TemplateTokens {
    std::string begin = "<no BOS token>";
    std::string end = "<no EOS token>";

    /// This reads a folder's tokenizer.
    static TemplateTokens of(const Model& model);
};

/// The prompt for a system message, a question, an answer and another question. `program` is from findLlama(). If
/// llama.cpp cannot use the template, this throws its reason.
std::string renderSampleChat(const QString& program, const std::string& chatTemplate, const TemplateTokens& tokens,
                             const Job& job);

} // namespace ws
