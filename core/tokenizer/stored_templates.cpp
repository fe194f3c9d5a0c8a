#include "core/tokenizer/stored_templates.h"

#include "core/base/limits.h"
#include "core/formats/detect.h"
#include "core/tokenizer/token_keys.h"

namespace ws {
namespace {

constexpr const char* templateFile = "chat_template.jinja";
constexpr const char* tokenizerConfig = "tokenizer_config.json";

JsonPtr jsonOf(const Companion& companion) {
    JsonPtr json = readJsonFile(companion);
    if (!json->root().isObject())
        fail("%1 does not hold a JSON object.", companion.name);
    return json;
}

std::string textOf(const Companion& companion) {
    if (companion.newText())
        return *companion.newText();
    if (companion.file->size() > limits::jsonBytes)
        fail("%1 is past the limit of %2 bytes.", companion.name, limits::jsonBytes);
    return companion.file->readUpTo(0, companion.file->size());
}

std::vector<ChatTemplate> templatesInKeys(const Metadata& metadata) {
    std::vector<ChatTemplate> templates{
        {{.name = std::string(keys::chatTemplate)}, std::string(metadata.string(keys::chatTemplate))}};
    for (const auto& [key, value] : metadata.entries) {
        if (key.starts_with("tokenizer.chat_template.") && value->itemType == ValueType::String && !value->isArray)
            templates.push_back({{.name = key}, std::string(value->string())});
    }
    return templates;
}

void addTemplatesInJson(const Companion& companion, std::vector<ChatTemplate>& templates) {
    const JsonPtr json = jsonOf(companion);
    const Json value = json->root()["chat_template"];
    if (value.isString())
        templates.push_back({{companion.name}, std::string(value.string())});
    const auto first = std::ssize(templates);
    for (const Json entry : value.children()) {
        const std::string name(entry["name"].string());
        if (!name.empty())
            templates.insert(name == "default" ? templates.begin() + first : templates.end(),
                             {{companion.name, name}, std::string(entry["template"].string())});
    }
}

std::vector<ChatTemplate> templatesInFolder(const Model& model) {
    std::vector<ChatTemplate> templates;
    if (const Companion* file = model.findCompanion(templateFile))
        templates.push_back({{file->name}, textOf(*file)});
    for (const char* name : {tokenizerConfig, "chat_template.json"}) {
        if (const Companion* file = model.findCompanion(name))
            addTemplatesInJson(*file, templates);
    }
    // Every release of transformers reads the config, and only newer ones read the file.
    if (templates.empty())
        templates.push_back({{model.findCompanion(tokenizerConfig) ? tokenizerConfig : templateFile}, {}});
    for (const Companion& file : model.companions) {
        if (file.name.startsWith("additional_chat_templates/") && file.name.endsWith(".jinja"))
            templates.push_back({{file.name}, textOf(file)});
    }
    return templates;
}

} // namespace

QString TemplatePlace::label() const {
    const std::string path = file.toStdString();
    return displayText(path.empty() || name.empty() ? path + name : path + ": " + name);
}

std::string TemplatePlace::templateName() const {
    if (file.isEmpty())
        return name.substr(std::min(name.size(), keys::chatTemplate.size() + 1));
    if (file.contains('/'))
        return fileNameOf(file).section('.', 0, -2).toStdString();
    return name == "default" ? std::string() : name;
}

bool isTemplateKey(std::string_view key) {
    return key == keys::chatTemplate || key.starts_with("tokenizer.chat_template.");
}

bool canHoldChatTemplate(const Model& model) {
    return model.format == Format::Gguf || model.isFolder;
}

std::vector<ChatTemplate> chatTemplatesOf(const Model& model) {
    if (!canHoldChatTemplate(model))
        fail("A chat template belongs in a GGUF or a model's folder, and %1 is neither.", model.label());
    return model.isFolder ? templatesInFolder(model) : templatesInKeys(model.metadata());
}

} // namespace ws
