#pragma once

#include "app/cli/console.h"
#include "core/edit/cast/cast.h"

/// The commands, one a file. Each returns its exit code or throws an Error. docs/cli.md is their contract.
namespace ws::cli {

struct CastArguments {
    std::string voice;
    std::string model;
    std::string output;
    std::string quant = "keep";
    std::string onlyType;
    CastOptions options;
    std::vector<std::pair<std::string, std::string>> furtherDeltas; ///< with their strengths
    bool dryRun = false;
};

struct ExportArguments {
    std::string model;
    std::string output;
    std::string type;
    Conversion conversion;
};

struct QuantizeArguments {
    std::string model;
    std::string preset;
    std::string output;
    std::vector<std::string> rules;
    std::string like;
    std::optional<std::string> importance;
    std::string recipe;
    std::string savedRecipe;
    bool isPure = false;
    bool quantizesTowers = false;
    bool quantizesRouters = false;
    bool dryRun = false;
};

struct EditArguments {
    std::string model;
    std::string output;
    std::vector<std::string> assignments;
    std::vector<std::string> fileAssignments;
    std::vector<std::string> removedKeys;
    std::vector<std::string> renamed;
    std::vector<std::string> renamePatterns;
    std::vector<std::string> removedTensors;
    std::vector<std::string> added;
    std::vector<std::string> retyped;
    std::optional<std::string> shardSize;
    bool merges = false;
    bool dryRun = false;
};

struct StatsArguments {
    std::string model;
    std::vector<std::string> tensors;
    std::vector<std::string> types;
};

struct CompareArguments {
    std::string model;
    std::string reference;
    std::vector<std::string> tensors;
    std::string architecture;
    size_t tokens = 10;
};

struct AuditArguments {
    std::vector<std::string> models;
    std::vector<std::string> references; ///< one model, perhaps with its projector file
    std::vector<std::string> allowedQuantized;
    std::vector<std::string> reports;
    bool isDeep = false;
    bool isStrict = false;
};

ExitCode runInfo(const Console& console, const std::string& path);
ExitCode runCast(const Console& console, CastArguments arguments);
ExitCode runExportCommand(const Console& console, ExportArguments arguments);
ExitCode runQuantize(const Console& console, const QuantizeArguments& arguments);
ExitCode runEdit(const Console& console, const EditArguments& arguments);
ExitCode runStats(const Console& console, const StatsArguments& arguments);
ExitCode runCompare(const Console& console, const CompareArguments& arguments);
ExitCode runAudit(const Console& console, const AuditArguments& arguments);
ExitCode runSamples(const Console& console, const std::string& folder);

} // namespace ws::cli
