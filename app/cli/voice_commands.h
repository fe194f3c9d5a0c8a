#pragma once

#include "app/cli/console.h"
#include "core/voices/extract.h"

/// The commands that make and keep voices. docs/cli.md is their contract.
namespace ws::cli {

struct ExtractArguments {
    std::string model;
    std::string output;
    std::optional<std::string> libraryName;
    std::optional<std::string> base;
    Extraction extraction;
};

struct VoicesArguments {
    std::string name;
    std::optional<std::string> newName;
    std::string file;
    std::optional<std::string> model; ///< that the voices should fit
};

ExitCode runExtract(const Console& console, ExtractArguments arguments);
ExitCode runVoicesList(const Console& console, const VoicesArguments& arguments);
ExitCode runVoicesAdd(const Console& console, const VoicesArguments& arguments);
ExitCode runVoicesRename(const Console& console, const VoicesArguments& arguments);
ExitCode runVoicesRemove(const Console& console, const VoicesArguments& arguments);
ExitCode runVoicesPath(const Console& console, const VoicesArguments& arguments);

/// Asks the voice's questions, writes the plan, says what the writing showed, and finishes.
ExitCode deliverVoice(const Console& console, const NewVoice& voice, const ExportPlan& plan);

} // namespace ws::cli
