#pragma once

#include "app/cli/llama_options.h"
#include "core/fit/fitter.h"

/// --fit and its companions, for `quantize` and `convert`.
namespace ws::cli {

struct FitArguments {
    std::optional<std::string> size;
    std::vector<std::string> types;
    std::optional<std::string> probeFile;
    LlamaArguments llama;
    bool isThorough = false;
};

/// Returns --fit.
CLI::Option* addFitOptions(CLI::App& command, FitArguments& arguments);

struct Fitted {
    Fit fit;
    QString probeFile;
    Depth depth = Depth::Quick;
};

/// Probes as far as is needed, and chooses the types. What would stop the export to `output` is thrown first.
Fitted fitToSize(const Console& console, const FitSubject& subject, const QuantRecipe& recipe,
                 const std::shared_ptr<const ImportanceMatrix>& importance, const FitArguments& arguments,
                 const std::string& output);

/// The field "fit".
void addFitFields(JsonWriter& json, const Fitted& fitted);

} // namespace ws::cli
