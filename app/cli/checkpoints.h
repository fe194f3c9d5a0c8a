#pragma once

#include "app/cli/console.h"
#include "core/audit/checkpoint.h"

#include <set>

/// The arguments that `audit` and `repair` share.
namespace ws::cli {

/// From names such as "vision_tower". Throws with the list of them.
std::set<Family> parseFamilies(const std::vector<std::string>& names);

/// One projector file serves every GGUF that is named with it. Of several, each serves the GGUF before it.
std::vector<CheckpointPtr> loadCheckpoints(const std::vector<std::string>& paths, Unreadable unreadable);

/// None or one.
std::vector<CheckpointPtr> loadReference(const std::vector<std::string>& paths);

} // namespace ws::cli
