#pragma once

#include "core/base/json.h"

/// Places in a JSON document, as people type them: `text_config.hidden_size`, `eos_token_id[1]` or `eos_token_id.1`,
/// and `quantization."model.norm"` for a key that holds a dot.
namespace ws {

/// A member of an object or an item of a list, which need not be there yet.
struct JsonPlace {
    Json parent;
    std::string key;  ///< in an object
    size_t index = 0; ///< in a list
    Json value;       ///< Missing if it is not there
    std::string path; ///< as pathOfMember() and pathOfItem() spell it
};

/// A key with dots needs no quotes where it is there and nothing else fits. Throws a clause if the path is malformed,
/// or if what should hold the place does not exist or is no object or list.
JsonPlace findPlace(Json root, std::string_view path);

std::string pathOfMember(std::string_view parentPath, std::string_view key);
std::string pathOfItem(std::string_view parentPath, size_t index);

/// The first `wanted` that is not within double quotes, or npos.
size_t findUnquoted(std::string_view text, std::string_view wanted);

} // namespace ws
