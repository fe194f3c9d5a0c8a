#include "app/cli/commands.h"
#include "app/cli/recipe_options.h"

namespace ws::cli {
namespace {

ExitCode runQuantize(const Console& console, const RecipeArguments& arguments) {
    const QuantRecipe recipe = recipeOf(arguments);
    if (arguments.preset.empty() && arguments.recipe.empty() && arguments.like.empty() && arguments.rules.empty())
        fail("Name a TYPE such as Q4_K_M, or give --like, --recipe or --tensor-type.");
    const Edit fused = withFusions(openShared(arguments.model), recipe, arguments);
    const QuantPlan plan = afterFusions(fused, planQuantization(*fused.result, recipe, importanceOf(recipe).get()));
    return deliverPlan(console, plan, recipe, arguments);
}

} // namespace

void declareQuantize(CommandLine& line) {
    auto [quantize, arguments] =
        line.addWriting("quantize", "Give a GGUF's tensors other types, by a preset, rules or a recipe", &runQuantize);
    quantize.add_option("MODEL", arguments.model, "A GGUF, or any one of its shards")->required();
    addRecipeOptions(quantize, arguments);
}

} // namespace ws::cli
