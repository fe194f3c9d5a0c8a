#pragma once

#include "app/cli/command_line.h"
#include "core/edit/quantize/quantize.h"

/// What `quantize` and `convert` share: the flags that choose types, and how their plan is shown and carried out.
namespace ws::cli {

struct RecipeArguments {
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

/// All but the model, which comes first.
void addRecipeOptions(CLI::App& command, RecipeArguments& arguments);

/// The saved recipe, if any, with the command line's own choices before its. Throws if the output is no GGUF.
QuantRecipe recipeOf(const RecipeArguments& arguments);

/// Null if the recipe names none.
std::shared_ptr<const ImportanceMatrix> importanceOf(const QuantRecipe& recipe);

/// Prints the plan and writes its result.
ExitCode deliverPlan(const Console& console, const QuantPlan& plan, const QuantRecipe& recipe,
                     const RecipeArguments& arguments, const std::function<void(JsonWriter&)>& addFields = {});

} // namespace ws::cli
