#include "app/cli/commands.h"
#include "app/cli/recipe_options.h"

namespace ws::cli {
namespace {

ExitCode runQuantize(const Console& console, const RecipeArguments& arguments) {
    const QuantRecipe recipe = recipeOf(arguments);
    if (arguments.preset.empty() && arguments.recipe.empty() && arguments.like.empty() && arguments.rules.empty() &&
        !arguments.fit.size)
        fail("Name a TYPE such as Q4_K_M, or give --fit, --like, --recipe or --tensor-type.");
    const Edit fused = withFusions(openShared(arguments.model), recipe, arguments);
    if (const QString refusal = whyNotQuantizable(*fused.result); arguments.fit.size && !refusal.isEmpty())
        throw Error(refusal);
    return planAndDeliver(console, FitSubject::of(fused.result), fused, recipe, arguments);
}

} // namespace

void declareQuantize(CommandLine& line) {
    auto [quantize, arguments] = line.addWriting(
        "quantize", "Give a GGUF's tensors other types, by a preset, a size, rules or a recipe", &runQuantize);
    quantize.add_option("MODEL", arguments.model, "A GGUF, or any one of its shards")->required();
    addRecipeOptions(quantize, arguments);
}

} // namespace ws::cli
