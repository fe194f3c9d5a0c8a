#include "app/cli/commands.h"
#include "app/cli/recipe_options.h"
#include "app/cli/report_files.h"
#include "core/edit/pack/pack.h"

namespace ws::cli {
namespace {

ExitCode quantizeCheckpoint(const Console& console, const ModelPtr& model, const RecipeArguments& arguments) {
    const std::optional<Format> output = formatOfPath(QString::fromStdString(arguments.output));
    const bool namesPreset =
        !findScheme(arguments.preset) && attempt([&] { parsePreset(arguments.preset); }).has_value();
    if (output == Format::Gguf && findScheme(arguments.preset))
        fail("%1 of a folder gives safetensors, so the result's name cannot end in .gguf. For a GGUF, see the convert "
             "command.",
             arguments.preset);
    if (output == Format::Gguf || namesPreset || arguments.fit.size)
        throw Error(whyNotQuantizable(*model));
    if (output == Format::Npy)
        fail("The result is in safetensors, so its name cannot end in .npy.");
    const QuantRecipe recipe = recipeOf(arguments, Format::Safetensors);
    if (arguments.preset.empty() && arguments.recipe.empty() && arguments.rules.empty())
        fail("Name a scheme such as FP8 or NVFP4, or give --recipe or --tensor-type.");
    if (const QString refusal = whyNotPackable(*model); !refusal.isEmpty())
        throw Error(refusal);
    return packAndDeliver(console, withFusions(model, recipe, arguments), recipe, arguments);
}

ExitCode runQuantize(const Console& console, const RecipeArguments& arguments) {
    requireOutput(arguments.output, arguments.dryRun);
    const ModelPtr model = openShared(arguments.model);
    if (model->format == Format::Safetensors)
        return quantizeCheckpoint(console, model, arguments);
    if (findScheme(arguments.preset) && !findType(arguments.preset))
        throw Error(whyNotPackable(*model));
    if (!arguments.reports.empty())
        fail("--report is for a checkpoint's scheme. For a GGUF, use audit --report afterwards.");
    const QuantRecipe recipe = recipeOf(arguments);
    if (arguments.preset.empty() && arguments.recipe.empty() && arguments.like.empty() && arguments.rules.empty() &&
        !arguments.fit.size)
        fail("Name a TYPE such as Q4_K_M, or give --fit, --like, --recipe or --tensor-type.");
    const Edit fused = withFusions(model, recipe, arguments);
    if (const QString refusal = whyNotQuantizable(*fused.result); arguments.fit.size && !refusal.isEmpty())
        throw Error(refusal);
    return planAndDeliver(console, FitSubject::of(fused.result), fused, recipe, arguments);
}

} // namespace

void declareQuantize(CommandLine& line) {
    auto [quantize, arguments] = line.addWriting(
        "quantize",
        "Quantize a GGUF for llama.cpp, a folder for vLLM and transformers, or a diffusion model for ComfyUI",
        &runQuantize);
    quantize.add_option("MODEL", arguments.model, "A GGUF or any one of its shards, a folder, or a safetensors file")
        ->required();
    addRecipeOptions(quantize, arguments);
    quantize.get_option("TYPE")->description(
        "For a GGUF, a preset such as Q4_K_M, Q8_0, IQ4_XS or BF16. For safetensors, a scheme: FP8, FP8_BLOCK, NVFP4, "
        "MXFP4, INT4, INT4_G64 or INT4_G32. Or keep");
    quantize.get_option("--output")
        ->description("The result: a .gguf file, a folder, or for ComfyUI a .safetensors file");
    addReportOption(quantize, arguments.reports, "With a scheme, save the result's audit as .md, .html or .json");
}

} // namespace ws::cli
