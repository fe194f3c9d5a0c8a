#pragma once

#include "core/edit/edit.h"
#include "core/tokenizer/stored_templates.h"

namespace ws {

/// In a JSON file, only the template's own bytes change.
void setChatTemplate(Draft& draft, const TemplatePlace& place, std::string_view text);

} // namespace ws
