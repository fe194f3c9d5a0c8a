#pragma once

#include "app/cli/command_line.h"
#include "core/edit/cast/cast.h"

/// What the commands that take voices share: `--fuse`, and how a voice is named.
namespace ws::cli {

/// Deltas or adapters with their strengths, as they were typed.
using Fusions = std::vector<std::pair<std::string, std::string>>;

void addFuseOption(CLI::App& command, Fusions& fusions, const char* help);

/// `--keep-tied` and `--keep-tokenizer`.
void addKeepingFlags(CLI::App& command, CastOptions& options);

/// A path, an address or a name in the library.
ModelPtr openVoice(const std::string& pathOrName);

/// The plan that `start` gives, continued with each of `fusions` under `options`. A dry run downloads nothing.
CastPlan planFusions(const std::function<CastPlan()>& start, const Fusions& fusions, const CastOptions& options,
                     bool isDryRun);

} // namespace ws::cli
