#include "app/cli/commands.h"
#include "app/cli/recipe_options.h"
#include "core/converter/converter.h"

namespace ws::cli {
namespace {

struct ConvertArguments {
    RecipeArguments types;
    std::string projectorType;
    std::string splitting;
    bool leavesOutProjector = false;
};

ExitCode runConvert(const Console& console, const ConvertArguments& arguments) {
    const QuantRecipe recipe = recipeOf(arguments.types);
    const Preset* projectorPreset = arguments.projectorType.empty() ? nullptr : &parsePreset(arguments.projectorType);
    const ModelPtr folder = openShared(arguments.types.model);
    if (folder->format == Format::Gguf)
        fail("%1 is a GGUF already. To give it other types, use quantize.", folder->label());
    if (const QString refusal = whyNotConvertible(*folder); !refusal.isEmpty())
        throw Error(refusal);
    const Edit fused = withFusions(folder, recipe, arguments.types);
    Edit converted;
    Console::analyse([&](const Job& job) {
        const JobScope scope(job);
        converted = convertToGguf(*fused.result, {!arguments.leavesOutProjector, arguments.splitting});
    });
    const FitSubject subject = FitSubject::ofFolder(folder, converted, projectorPreset);
    return planAndDeliver(console, subject, fused, recipe, arguments.types, [&](JsonWriter& json) {
        const Metadata& keys = converted.result->metadata();
        json.key("architecture").string(keys.string("general.architecture"));
        if (const std::string_view splitting = keys.string("tokenizer.ggml.pre"); !splitting.empty())
            json.key("splitting").string(splitting);
    });
}

} // namespace

void declareConvert(CommandLine& line) {
    auto [convert, arguments] =
        line.addWriting("convert", "Convert a Hugging Face folder to a GGUF for llama.cpp, in any type", &runConvert);
    convert
        .add_option("FOLDER", arguments.types.model, "A folder with weights, config and tokenizer, or hf://org/repo")
        ->required();
    addRecipeOptions(convert, arguments.types);
    auto* without = convert.add_flag("--no-mmproj", arguments.leavesOutProjector, "Leave the vision tower out");
    convert
        .add_option("--mmproj-type", arguments.projectorType,
                    "The type of the mmproj file; by default the folder's own")
        ->type_name("TYPE")
        ->excludes(without);
    convert.add_option("--pre", arguments.splitting, "llama.cpp's name for how the tokenizer splits a text")
        ->type_name("NAME");
}

} // namespace ws::cli
