#pragma once

#include "core/model/model.h"

/// The chat templates of a GGUF, or of a Hugging Face folder.
namespace ws {

/// Where a template is kept.
struct TemplatePlace {
    QString file;     ///< in the model's folder; empty in a GGUF
    std::string name; ///< the GGUF key, or the name of the entry where a JSON file lists several

    /// "tokenizer_config.json: tool_use"
    QString label() const;

    /// "tool_use", whichever way the place spells it; empty for the template that has no name.
    std::string templateName() const;
};

struct ChatTemplate {
    TemplatePlace place;
    std::string text;
};

/// Whether the key is tokenizer.chat_template, or that of a named template.
bool isTemplateKey(std::string_view key);

bool canHoldChatTemplate(const Model& model);

/// The one that loaders use comes first. A model without any gives an empty one, in the place where it would go.
/// This reads the folder's files.
std::vector<ChatTemplate> chatTemplatesOf(const Model& model);

} // namespace ws
