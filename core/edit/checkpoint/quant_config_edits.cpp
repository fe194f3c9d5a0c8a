#include "core/edit/checkpoint/quant_config_edits.h"

#include "core/analysis/caveats.h"
#include "core/base/json_edits.h"
#include "core/base/json_writer.h"
#include "core/formats/detect.h"
#include "core/formats/packed/part_names.h"
#include "core/formats/packed/quant_config.h"
#include "core/naming/loaded_paths.h"
#include "core/naming/paths.h"

#include <map>

namespace ws {
namespace {

/// Where a quantization config can stand: in an object of a file, or at its root.
struct QuantConfigPlace {
    const char* file;
    std::string_view section;
    std::string_view key;

    Json parentIn(const JsonDocument& document) const {
        return section.empty() ? document.root() : document.root()[section];
    }
    Json in(const JsonDocument& document) const { return key.empty() ? document.root() : parentIn(document)[key]; }
    bool isInConfig() const { return std::string_view(file) == "config.json"; }
};

constexpr auto places = std::to_array<QuantConfigPlace>({
    {"config.json", "", "quantization_config"},
    {"config.json", "", "compression_config"},
    {"config.json", "", "quantization"},
    {"config.json", "text_config", "quantization_config"},
    {"hf_quant_config.json", "", "quantization"},
    {"quantize_config.json"},
    {"quant_config.json"},
});

/// The quantization config files of a model, or of one component of a pipeline.
class QuantConfigFiles {
public:
    QuantConfigFiles(Model& model, std::string_view component) : m_model(model), m_prefix(componentPrefix(component)) {}

    QString nameOf(const QuantConfigPlace& place) const { return QString::fromStdString(m_prefix) + place.file; }

    /// Null unless the file is there, and has a quantization config at that place.
    JsonPtr documentWith(const QuantConfigPlace& place) const {
        const Companion* file = m_model.findCompanion(nameOf(place));
        if (!file)
            return nullptr;
        const JsonPtr document = attempt([&] { return readJsonFile(*file); }).value_or(nullptr);
        return document && place.in(*document).isObject() ? document : nullptr;
    }

    void save(const QuantConfigPlace& place, const JsonPtr& document) const {
        std::ranges::find(m_model.companions, nameOf(place), &Companion::name)->edited = document;
        if (place.isInConfig() && m_prefix.empty())
            m_model.config = document;
    }

    void leaveOut(const QuantConfigPlace& place) const {
        std::erase_if(m_model.companions, [&](const Companion& file) { return file.name == nameOf(place); });
    }

    bool hasPackedHead() const {
        const TensorPtr head = m_model.find(m_prefix + "lm_head.weight");
        return head && head->packing;
    }

private:
    Model& m_model;
    std::string m_prefix;
};

std::string asRegex(std::string_view path) {
    return QRegularExpression::escape(QString::fromUtf8(path)).toStdString() + '$';
}

/// The key of a method's list of exceptions in one copy of its settings.
std::string_view listKeyOf(Method method, const QuantConfigPlace& place, Json settings) {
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

JsonPtr withExceptions(JsonPtr document, const QuantConfigPlace& place, bool hasPackedHead, Method method,
                       std::vector<std::string> modules) {
    const auto settings = [&] { return place.in(*document); };
    if (method == Method::Mlx)
        return withMembers(*document, settings(), modules, "false");

    const std::string_view key = listKeyOf(method, place, settings());
    const bool isGptq = method == Method::Gptq;
    if (isGptq ? !settings()[key].isObject() : !settings()[key].isArray()) {
        // transformers leaves the head alone unasked only as long as there is no list.
        const bool isDiffusers = document->root()["_diffusers_version"].exists();
        if (hasWord("llm_int8_skip_modules modules_to_not_convert", key) && !hasPackedHead && !isDiffusers &&
            !std::ranges::count(modules, "lm_head"))
            modules.emplace_back("lm_head");
        const std::string list = '[' + std::string(settings()[key].isString() ? settings()[key].raw() : "") + ']';
        document = JsonDocument::parse(document->withMember(settings(), key, isGptq ? "{}" : list));
    }
    for (std::string& module : modules)
        module = isGptq ? jsonString("-:" + asRegex(module)) + ": {}" : jsonString(module);
    return withItems(*document, settings()[key], modules);
}

/// Naming a module that is ignored already does no harm, so any doubt means no.
bool isSurelyIgnored(const QuantConfig& quantConfig, const Module& module) {
    try {
        return quantConfig.isIgnoredByEveryLoader(module);
    } catch (const UndecidedPattern&) {
        return false;
    }
}

/// The towers and projectors in which no weight is packed, by their paths in memory.
std::set<std::string_view> plainParts(const Model& model, const LoadedPaths& loaded) {
    const std::vector<std::string_view> all = loaded.parts();
    std::set<std::string_view> parts(all.begin(), all.end());
    for (const TensorPtr& tensor : model.tensors) {
        const std::string path = tensor->packing && !parts.empty() ? loaded.of(tensor->name) : "";
        std::erase_if(parts, [&](std::string_view part) { return isWithin(path, part); });
    }
    return parts;
}

/// What the list needs for transformers to leave the modules alone under the paths that it gives them. It may rename
/// anything within a tower, so a tower is named whole where the method allows that.
std::set<std::string> entriesInMemory(const Model& model, const QuantConfig& quantConfig,
                                      const std::set<std::string_view>& paths) {
    const LoadedPaths loaded(model.config ? model.config->root() : Json());
    const bool takesPrefixes = quantConfig.method != Method::Gptq && quantConfig.method != Method::ModelOpt;
    const std::set<std::string_view> parts = takesPrefixes ? plainParts(model, loaded) : std::set<std::string_view>();
    std::set<std::string> entries;
    for (const std::string_view saved : paths) {
        const std::string path = loaded.of(saved);
        if (isSurelyIgnored(quantConfig, Module::onlyAt(path, "Linear")))
            continue;
        const auto part = std::ranges::find_if(parts, [&](std::string_view each) { return isWithin(path, each); });
        if (part == parts.end())
            entries.insert(path);
        else if (quantConfig.method == Method::CompressedTensors)
            entries.insert("re:" + QRegularExpression::escape(displayText(*part)).toStdString() + R"((\.|$))");
        else
            entries.emplace(*part);
    }
    return entries;
}

/// `weightNames` are without their component.
QStringList exemptInComponent(Model& model, std::string_view component,
                              const std::vector<std::string_view>& weightNames) {
    const auto quantConfig = attempt([&] { return quantConfigOf(model, component); }).value_or(std::nullopt);
    if (!quantConfig || quantConfig->method == Method::Unknown)
        return {msg("%1 has no quantization config that Weightsmith can change. In the one that you load it with, "
                    "exempt the weights that are no longer packed.",
                    component.empty() ? model.label() : displayText(component))};
    // Patterns are tried on the paths in memory, and transformers moves the modules of older multimodal checkpoints.
    const JsonPtr config = component.empty() ? model.config : quantConfig->document;
    const bool isRenamed = config && config->root()["vision_config"].isObject() && quantConfig->method != Method::Mlx;
    std::set<std::string> modules;
    std::set<std::string_view> paths;
    for (const std::string_view name : weightNames) {
        paths.insert(moduleOfWeight(name));
        // Under this method transformers looks for the experts' joint module in the list, and vLLM for each expert.
        if (quantConfig->method == Method::BlockFp8)
            paths.insert(loadedModuleOf(name));
    }
    for (const std::string_view path : paths) {
        const Module module(std::string(path), "Linear");
        if (!isSurelyIgnored(*quantConfig, module))
            modules.insert({module.paths().front(), isRenamed ? module.paths().back() : module.paths().front()});
    }
    if (component.empty() && quantConfig->method != Method::Mlx)
        modules.merge(entriesInMemory(model, *quantConfig, paths));
    const QuantConfigFiles files(model, component);
    QStringList changed;
    for (const QuantConfigPlace& place : places) {
        if (const JsonPtr document = modules.empty() ? nullptr : files.documentWith(place)) {
            files.save(place, withExceptions(document, place, files.hasPackedHead(), quantConfig->method,
                                             {modules.begin(), modules.end()}));
            changed << files.nameOf(place);
        }
    }
    changed.removeDuplicates();
    QStringList names;
    for (const std::string& module : modules)
        names << displayText(module);
    if (changed.isEmpty())
        return {};
    return {msg("The list of unquantized modules in %1 gains %2.", formatList(changed), formatList(names))};
}

QStringList removeFrom(const QuantConfigFiles& files) {
    QStringList notices;
    for (const QuantConfigPlace& place : places) {
        if (const JsonPtr document = files.documentWith(place)) {
            if (place.isInConfig()) {
                files.save(place, withoutMember(*document, place.parentIn(*document), place.key));
                notices << msg("No weight is packed any more, so %1 loses its \"%2\".", files.nameOf(place), place.key);
            } else {
                files.leaveOut(place);
                notices << msg("No weight is packed any more, so %1 is left out.", files.nameOf(place));
            }
        }
    }
    return notices;
}

bool hasStaleQuantConfig(const Model& model, std::string_view component) {
    const auto quantConfig = attempt([&] { return quantConfigOf(model, component); }).value_or(std::nullopt);
    const auto isQuantized = [&](const TensorPtr& tensor) {
        const packed::PartName& name = packed::partNameOf(tensor->name);
        return model.componentOf(tensor->name) == component &&
               (tensor->packing || name.isProof || name.role == packed::Role::Input);
    };
    return quantConfig && !quantConfig->kvCache && model.isComplete() &&
           std::ranges::any_of(quantConfig->groups,
                               [](const QuantGroup& group) { return group.weights.has_value(); }) &&
           std::ranges::none_of(model.tensors, isQuantized) && Caveats(model).rotation().isEmpty();
}

} // namespace

std::string_view moduleOfWeight(std::string_view name) {
    return name.substr(0, name.rfind('.'));
}

std::string_view loadedModuleOf(std::string_view name) {
    constexpr std::string_view experts = ".experts.";
    const size_t at = name.rfind(experts);
    const std::string_view rest = at == std::string_view::npos ? "" : name.substr(at + experts.size());
    const bool isNumbered = !rest.empty() && rest.front() >= '0' && rest.front() <= '9';
    return isNumbered ? name.substr(0, at + experts.size() - 1) : moduleOfWeight(name);
}

QStringList exemptFromQuantConfig(Model& model, const std::vector<std::string>& weightNames) {
    std::map<std::string_view, std::vector<std::string_view>> byComponent;
    for (const std::string_view name : weightNames) {
        const std::string_view component = model.componentOf(name);
        byComponent[component].push_back(withoutComponent(name, component));
    }
    QStringList notices;
    for (const auto& [component, names] : byComponent)
        notices += exemptInComponent(model, component, names);
    return notices;
}

QStringList removeStaleQuantConfigs(Model& model) {
    std::vector<std::string> components = model.components();
    components.emplace_back();
    QStringList notices;
    for (const std::string& component : components) {
        if (hasStaleQuantConfig(model, component))
            notices += removeFrom({model, component});
    }
    return notices;
}

QStringList removeQuantConfig(Model& model) {
    QStringList notices = removeFrom({model, {}});
    for (const std::string& component : model.components())
        notices += removeFrom({model, component});
    if (notices.isEmpty() && !model.companions.empty())
        notices << msg("No weight is packed any more. If a config in the folder names a quantization, remove that.");
    notices.removeDuplicates();
    return notices;
}

} // namespace ws
