#pragma once

#include "app/cli/fitting.h"
#include "app/cli/fusing.h"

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
    std::vector<std::string> reports;
    FitArguments fit;
    Fusions fusions;
    CastOptions fusing;
    bool isPure = false;
    bool quantizesTowers = false;
    bool quantizesRouters = false;
    bool dryRun = false;
};

/// All but the model, which comes first.
void addRecipeOptions(CLI::App& command, RecipeArguments& arguments);

/// The saved recipe, if any, with the command line's own choices before its. Throws if that, a flag or the output
/// is not for `format`.
QuantRecipe recipeOf(const RecipeArguments& arguments, Format format = Format::Gguf);

/// The model with what `--fuse` names pending in it, so that it is encoded only once. Throws if that cannot be done.
Edit withFusions(const ModelPtr& model, const QuantRecipe& recipe, const RecipeArguments& arguments);

/// Plans by the recipe or fits the size, prints the plan and writes its result. What the fusing had to say comes first.
ExitCode planAndDeliver(const Console& console, const FitSubject& subject, const Edit& fused, const QuantRecipe& recipe,
                        const RecipeArguments& arguments, const std::function<void(JsonWriter&)>& addFields = {});

/// The same for a recipe with a scheme.
ExitCode packAndDeliver(const Console& console, const Edit& fused, const QuantRecipe& recipe,
                        const RecipeArguments& arguments);

} // namespace ws::cli
