#pragma once

#include "app/cli/console.h"
#include "core/edit/cast.h"

/// The commands, one a file. Each returns its exit code or throws an Error. docs/cli.md is their contract.
namespace ws::cli {

struct CastArguments {
    std::string voice;
    std::string model;
    std::string output;
    std::string quant = "keep";
    CastOptions options;
    bool dryRun = false;
};

struct ExportArguments {
    std::string model;
    std::string output;
    std::string type;
    Conversion conversion;
};

ExitCode runInfo(const Console& console, const std::string& path);
ExitCode runCast(const Console& console, CastArguments arguments);
ExitCode runExportCommand(const Console& console, ExportArguments arguments);
ExitCode runSamples(const Console& console, const std::string& folder);

} // namespace ws::cli
