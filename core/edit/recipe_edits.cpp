#include "core/edit/recipe_edits.h"

#include "core/base/json_edits.h"
#include "core/base/json_writer.h"
#include "core/formats/detect.h"
#include "core/formats/packed/recipe.h"

namespace ws {
namespace {

/// Where a recipe can stand: in an object of a file, or at its root.
struct RecipePlace {
    const char* file;
    std::string_view section;
    std::string_view key;

    Json parentIn(const JsonDocument& document) const {
        return section.empty() ? document.root() : document.root()[section];
    }
    Json in(const JsonDocument& document) const { return key.empty() ? document.root() : parentIn(document)[key]; }
    bool isInConfig() const { return std::string_view(file) == "config.json"; }
};

constexpr auto places = std::to_array<RecipePlace>({
    {"config.json", "", "quantization_config"},
    {"config.json", "", "compression_config"},
    {"config.json", "", "quantization"},
    {"config.json", "text_config", "quantization_config"},
    {"hf_quant_config.json", "", "quantization"},
    {"quantize_config.json"},
    {"quant_config.json"},
});

/// Null unless the file is there, and has a recipe at that place.
JsonPtr documentWith(const Model& model, const RecipePlace& place) {
    const Companion* file = model.findCompanion(place.file);
    if (!file)
        return nullptr;
    const JsonPtr document = attempt([&] { return readJsonFile(*file); }).value_or(nullptr);
    return document && place.in(*document).isObject() ? document : nullptr;
}

void save(Model& model, const RecipePlace& place, const JsonPtr& document) {
    std::ranges::find(model.companions, place.file, &Companion::name)->edited = document;
    if (place.isInConfig())
        model.config = document;
}

std::string asRegex(std::string_view path) {
    return QRegularExpression::escape(QString::fromUtf8(path)).toStdString() + '$';
}

/// The key of a method's list of exceptions in one copy of its settings.
std::string_view listKeyOf(Method method, const RecipePlace& place, Json settings) {
    switch (method) {
    case Method::CompressedTensors:
        return "ignore";
    case Method::ModelOpt:
        return place.isInConfig() && !settings["exclude_modules"].exists() ? "ignore" : "exclude_modules";
    case Method::Bitsandbytes:
        return "llm_int8_skip_modules";
    case Method::Gptq:
        return "dynamic";
    default:
        return settings["ignored_layers"].isArray() && !settings["modules_to_not_convert"].isArray()
                   ? "ignored_layers"
                   : "modules_to_not_convert";
    }
}

JsonPtr withExceptions(JsonPtr document, const RecipePlace& place, const Model& model, Method method,
                       std::vector<std::string> modules) {
    const auto settings = [&] { return place.in(*document); };
    if (method == Method::Mlx) {
        std::vector<std::string> added;
        for (const std::string& module : modules) {
            if (settings()[module].exists())
                document = JsonDocument::parse(document->withMember(settings(), module, "false"));
            else
                added.push_back(jsonString(module) + ": false");
        }
        return withItems(*document, settings(), added);
    }

    const std::string_view key = listKeyOf(method, place, settings());
    const bool isGptq = method == Method::Gptq;
    if (isGptq ? !settings()[key].isObject() : !settings()[key].isArray()) {
        // transformers leaves the head alone unasked only as long as there is no list.
        const TensorPtr head = model.find("lm_head.weight");
        if (hasWord("llm_int8_skip_modules modules_to_not_convert", key) && !(head && head->packing) &&
            !std::ranges::count(modules, "lm_head"))
            modules.emplace_back("lm_head");
        const std::string list = '[' + std::string(settings()[key].isString() ? settings()[key].raw() : "") + ']';
        document = JsonDocument::parse(document->withMember(settings(), key, isGptq ? "{}" : list));
    }
    for (std::string& module : modules)
        module = isGptq ? jsonString("-:" + asRegex(module)) + ": {}" : jsonString(module);
    return withItems(*document, settings()[key], modules);
}

} // namespace

std::string_view moduleOfWeight(std::string_view name) {
    return name.substr(0, name.rfind('.'));
}

QStringList exemptFromRecipe(Model& model, const std::vector<std::string>& weightNames) {
    const auto recipe = attempt([&] { return recipeOf(model); }).value_or(std::nullopt);
    if (!recipe || recipe->method == Method::Unknown)
        return {msg("%1 has no quantization config that Weightsmith can change. In the one that you load it with, "
                    "exempt the weights that are no longer packed.",
                    model.label())};
    // Patterns are tried on the paths in memory, and transformers moves the modules of older multimodal checkpoints.
    const bool isRenamed =
        model.config && model.config->root()["vision_config"].isObject() && recipe->method != Method::Mlx;
    std::set<std::string> modules;
    for (const std::string& name : weightNames) {
        const Module module(std::string(moduleOfWeight(name)), "Linear");
        if (!recipe->ignored.find(module))
            modules.insert({module.paths().front(), isRenamed ? module.paths().back() : module.paths().front()});
    }
    QStringList files;
    for (const RecipePlace& place : places) {
        if (const JsonPtr document = modules.empty() ? nullptr : documentWith(model, place)) {
            save(model, place,
                 withExceptions(document, place, model, recipe->method, {modules.begin(), modules.end()}));
            files << place.file;
        }
    }
    files.removeDuplicates();
    QStringList names;
    for (const std::string& module : modules)
        names << displayText(module);
    if (files.isEmpty())
        return {};
    return {msg("The list of unquantized modules in %1 gains %2.", formatList(files), formatList(names))};
}

QStringList removeRecipe(Model& model) {
    QStringList notices;
    for (const RecipePlace& place : places) {
        while (const JsonPtr document = documentWith(model, place)) {
            if (place.isInConfig()) {
                save(model, place, withoutMember(*document, place.parentIn(*document), place.key));
                notices << msg("No weight is packed any more, so config.json loses its \"%1\".", place.key);
            } else {
                std::erase_if(model.companions, [&](const Companion& file) { return file.name == place.file; });
                notices << msg("No weight is packed any more, so %1 is left out.", place.file);
            }
        }
    }
    if (notices.isEmpty() && !model.companions.empty())
        notices << msg("No weight is packed any more. If a config in the folder names a quantization, remove that.");
    notices.removeDuplicates();
    return notices;
}

} // namespace ws
