#include "core/edit/keys/config_edits.h"

#include "core/base/json_edits.h"
#include "core/base/json_writer.h"
#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/packed/folding.h"
#include "core/formats/packed/quant_config.h"

namespace ws {
namespace {

constexpr const char* mainConfig = "config.json";
constexpr const char* generationConfig = "generation_config.json";

void verifyHoldsConfigs(const Model& model, const QString& file) {
    if (model.format == Format::Gguf)
        fail("%1 is a GGUF, which has no %2. Its settings are its keys.", model.label(), file);
    if (!model.isFolder)
        fail("%1 was opened as a file by itself, and has no %2. Open a model's folder.", model.label(), file);
    if (file == "voice.json")
        fail("voice.json says how the weights are to be read, and cannot be changed as a setting.");
}

[[noreturn]] void failForLackOf(const Model& model, const QString& file) {
    QStringList names;
    for (const Companion& companion : model.companions) {
        if (companion.name.endsWith(".json"))
            names << companion.name;
    }
    if (names.isEmpty())
        fail("%1 has no %2.", model.label(), file);
    fail("%1 has no %2. Its JSON files are %3.", model.label(), file, formatList(names, 20));
}

JsonPtr newConfigFile(Draft& draft, const QString& file) {
    const Model& model = draft.model;
    if (!model.components().empty() || !usualConfigFiles().contains(file))
        failForLackOf(model, file);
    // Once this file is there transformers no longer takes these from the config, and would never stop generating.
    const Json config = model.config && file == generationConfig ? model.config->root() : Json();
    std::string members;
    for (const std::string_view key : {"bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"}) {
        const Json id = config[key].kind() > Json::Kind::Null ? config[key] : config["text_config"][key];
        if (id.kind() > Json::Kind::Null)
            members += (members.empty() ? "\n  " : ",\n  ") + jsonString(key) + ": " + std::string(id.raw());
    }
    draft.notices << (members.empty() ? msg("%1 had no %2, and gets one.", model.label(), file)
                                      : msg("%1 had no %2, and gets one that starts with the token ids of config.json.",
                                            model.label(), file));
    return JsonDocument::parse('{' + members + (members.empty() ? "}\n" : "\n}\n"));
}

std::string quantConfigText(const Model& model, const std::string& component) {
    const auto config = attempt([&] { return quantConfigOf(model, component); });
    return !config ? "unreadable" : *config ? std::string((*config)->settings.raw()) : "";
}

/// The values of packed weights depend on the quantization config, and must be those that opening the result gives.
void foldAgain(Model& model) {
    std::unordered_map<uint64_t, QString> changes;
    for (const TensorPtr& tensor : model.tensors) {
        if (tensor->packing && !tensor->change.isEmpty())
            changes[tensor->id] = tensor->change;
    }
    model.tensors = unfolded(model.tensors);
    foldPackedWeights(model);
    for (TensorPtr& tensor : model.tensors) {
        if (const auto change = changes.find(tensor->id); change != changes.end()) {
            auto marked = std::make_shared<Tensor>(*tensor);
            marked->change = change->second;
            tensor = std::move(marked);
        }
    }
}

/// Also brings what the readers had to say about the config up to date.
void replaceMainConfig(Model& model, const JsonPtr& document) {
    const auto problemsOfConfig = [&model] {
        Model configAlone{.config = model.config};
        checkWholeModel(configAlone);
        return configAlone.problems;
    };
    for (const Problem& old : problemsOfConfig())
        std::erase_if(model.problems, [&](const Problem& problem) { return problem.text == old.text; });
    model.config = document;
    std::ranges::move(problemsOfConfig(), std::back_inserter(model.problems));
}

void saveConfigFile(Model& model, const QString& file, const JsonPtr& document) {
    const std::string component(model.componentOf(file.toStdString()));
    const std::string oldQuantConfig = quantConfigText(model, component);
    if (!model.findCompanion(file))
        model.companions.push_back({.name = file});
    std::ranges::find(model.companions, file, &Companion::name)->edited = document;
    if (file == mainConfig)
        replaceMainConfig(model, document);
    if (quantConfigText(model, component) != oldQuantConfig)
        foldAgain(model);
}

/// RapidJSON also reads "Inf" and "-NaN", which Python does not.
bool hasUnreadableNumber(Json value) {
    const std::string_view text = value.raw();
    if (value.kind() == Json::Kind::Number)
        return text.find_first_of("IN") != std::string_view::npos && !hasWord("NaN Infinity -Infinity", text);
    return std::ranges::any_of(value.children(), hasUnreadableNumber);
}

/// "generation_config.json:eos_token_id" as its file and its path.
std::pair<QString, std::string_view> splitSetting(std::string_view setting) {
    constexpr std::string_view ending = ".json";
    const size_t colon = findUnquoted(setting, ":");
    if (colon == std::string_view::npos)
        return {mainConfig, setting};
    if (!setting.substr(0, colon).ends_with(ending))
        fail("\"%1\" is not the name of a JSON file. A key that holds a colon goes in double quotes.",
             setting.substr(0, colon));
    return {QString::fromUtf8(setting.substr(0, colon)), setting.substr(colon + 1)};
}

/// A setting at the top of config.json has no effect where one of these has its own.
void noteOverrulingSettings(Draft& draft, std::string_view key) {
    if (key == "transformers_version" || key == "model_type")
        return;
    if (draft.model.config->root()["text_config"][key].exists())
        draft.notices << msg("text_config has its own %1, which is the one that the language model uses.", key);
    const JsonPtr generation = attempt([&] { return configFileOf(draft.model, generationConfig); }).value_or(nullptr);
    if (generation && generation->root()[key].exists())
        draft.notices << msg("generation_config.json has its own %1, which is the one that generation uses.", key);
}

/// The member of `object` that is `inner` or holds it.
Json memberAround(Json object, Json inner) {
    const std::vector<Json> members = object.children();
    return *std::ranges::find_if(members, [&](Json member) { return member.raw().end() >= inner.raw().end(); });
}

bool isSameNode(Json a, Json b) {
    return a.raw().data() == b.raw().data();
}

} // namespace

const QStringList& usualConfigFiles() {
    static const QStringList names{mainConfig, generationConfig, "tokenizer_config.json", "special_tokens_map.json"};
    return names;
}

JsonPtr configFileOf(const Model& model, const QString& file) {
    if (file == mainConfig && model.config)
        return model.config;
    const Companion* companion = model.findCompanion(file);
    if (!companion)
        return nullptr;
    JsonPtr document = readJsonFile(*companion);
    if (!document->root().isObject())
        fail("%1 does not hold a JSON object.", file);
    return document;
}

JsonPtr parseConfigValue(std::string_view json) {
    if (!isUtf8(json))
        fail("The value is not valid UTF-8, which JSON must be.");
    const auto parsed = attempt([&] { return JsonDocument::parse(std::string(json)); });
    if (parsed && !hasUnreadableNumber((*parsed)->root()))
        return *parsed;
    const QString text = QString::fromUtf8(json).trimmed();
    if (text.isEmpty())
        fail("The value is empty. An empty string is \"\", and no value is null.");
    if (const QString word = text == "None" ? "null" : text.toLower(); hasWord("true false null", word.toStdString()))
        fail("%1 is not JSON. Write %2.", text, word);
    if (!parsed && QString("[{\"").contains(text.front()))
        fail("Cannot read the value: %1. Strings and keys go in double quotes.", parsed.error().message());
    const bool isSingleQuoted = text.size() > 1 && text.startsWith('\'') && text.endsWith('\'');
    fail("%1 is not JSON. A string goes in double quotes: %2", text.toStdString(),
         jsonString((isSingleQuoted ? text.mid(1).chopped(1) : text).toStdString()));
}

void setConfigValue(Draft& draft, const QString& file, std::string_view keyPath, std::string_view json) {
    verifyHoldsConfigs(draft.model, file);
    const JsonPtr value = parseConfigValue(json);
    const JsonPtr existing = configFileOf(draft.model, file);
    const JsonPtr document = existing ? existing : newConfigFile(draft, file);
    const auto place = attempt([&] { return findPlace(document->root(), keyPath); });
    if (!place)
        fail("Cannot set %1 in %2: %3.", keyPath, file, place.error().message());
    if (!isUtf8(place->key))
        fail("The key %1 is not valid UTF-8, which JSON must be.", place->key);
    const std::string_view text = value->root().raw();
    const JsonPtr changed = withValueAt(*document, *place, text);
    if (existing && changed->text() == existing->text())
        return;
    constexpr size_t longestShown = 40;
    if (!place->value.exists())
        draft.steps << msg("add %1 to %2", place->path, file);
    else if (text.size() > longestShown || text.contains('\n'))
        draft.steps << msg("change %1 in %2", place->path, file);
    else
        draft.steps << msg("set %1 to %2 in %3", place->path, text, file);
    saveConfigFile(draft.model, file, changed);
    const Json rope = place->parent["rope_parameters"];
    if (file == mainConfig && (rope[place->key].exists() || (rope.isObject() && place->key == "rope_theta")))
        draft.notices << msg("rope_parameters beside it has its own %1, which is the one that transformers 5 uses.",
                             place->key);
    if (file == mainConfig && isSameNode(place->parent, document->root()))
        noteOverrulingSettings(draft, place->key);
}

void removeConfigValue(Draft& draft, const QString& file, std::string_view keyPath) {
    verifyHoldsConfigs(draft.model, file);
    const JsonPtr document = configFileOf(draft.model, file);
    if (!document)
        failForLackOf(draft.model, file);
    const auto place = attempt([&] { return findPlace(document->root(), keyPath); });
    if (!place)
        fail("Cannot remove %1 from %2: %3.", keyPath, file, place.error().message());
    if (!place->value.exists())
        fail("%1 has no %2 to remove.", file, place->path);
    draft.steps << msg("remove %1 from %2", place->path, file);
    saveConfigFile(draft.model, file, withoutValueAt(*document, *place));
}

void removeConfigValueAndEmptySections(Draft& draft, const QString& file, std::string_view keyPath) {
    const JsonPtr document = configFileOf(draft.model, file);
    const auto place = attempt([&] { return findPlace(document ? document->root() : Json(), keyPath); });
    if (!place || !place->value.exists()) {
        removeConfigValue(draft, file, keyPath);
        return;
    }
    // The outermost member that holds nothing else.
    std::string outermost;
    std::string path;
    for (Json section = document->root(); section.isObject() && !isSameNode(section, place->value);) {
        const Json member = memberAround(section, place->value);
        path = pathOfMember(path, member.key());
        if (outermost.empty() || section.children().size() > 1)
            outermost = path;
        section = member;
    }
    removeConfigValue(draft, file, path == place->path ? outermost : place->path);
}

void restoreConfigValue(Draft& draft, const QString& file, std::string_view keyPath, const Model& original) {
    const JsonPtr old = configFileOf(original, file);
    const JsonPtr document = configFileOf(draft.model, file);
    const Json wanted = old && document ? findPlace(old->root(), keyPath).value : Json();
    if (!wanted.exists())
        fail("%1 had no %2 to restore.", file, keyPath);
    Json source = old->root();
    Json section = document->root();
    Json member = memberAround(source, wanted);
    while (!isSameNode(member, wanted) && member.isObject() && section[member.key()].isObject()) {
        section = section[member.key()];
        source = member;
        member = memberAround(source, wanted);
    }
    const JsonPtr restored = withMemberOf(*document, section, *old, source, member.key());
    if (restored->text() == document->text())
        return;
    draft.steps << msg("restore %1 in %2", keyPath, file);
    saveConfigFile(draft.model, file, restored);
    if (restored->text() == old->text())
        *std::ranges::find(draft.model.companions, file, &Companion::name) = *original.findCompanion(file);
}

void assignConfigValue(Draft& draft, std::string_view assignment) {
    const size_t equals = findUnquoted(assignment, "=");
    if (equals == std::string_view::npos)
        fail("\"%1\" has no equals sign. Write KEY.PATH=JSON or FILE.json:KEY.PATH=JSON.", assignment);
    const auto [file, keyPath] = splitSetting(assignment.substr(0, equals));
    setConfigValue(draft, file, keyPath, assignment.substr(equals + 1));
}

void removeConfigValue(Draft& draft, std::string_view setting) {
    const auto [file, keyPath] = splitSetting(setting);
    removeConfigValue(draft, file, keyPath);
}

} // namespace ws
