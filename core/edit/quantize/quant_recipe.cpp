#include "core/edit/quantize/quant_recipe.h"

#include "core/base/json_writer.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/pack/pack_schemes.h"
#include "core/formats/detect.h"

#include <QDir>
#include <QJsonDocument>

namespace ws {
namespace {

constexpr uint64_t recipeVersion = 1;

bool isKeep(std::string_view text) {
    return displayText(text).trimmed().toLower() == "keep";
}

/// A misspelt key would otherwise be a setting that quietly does nothing.
void checkKeys(Json object, std::string_view known, std::string_view place) {
    if (!object.isObject())
        fail("%1 must be an object.", place);
    for (const Json member : object.children()) {
        if (!hasWord(known, member.key()))
            fail("%1 has the unknown key \"%2\". Its keys are %3.", place, member.key(),
                 displayText(known).replace(' ', ", "));
    }
}

bool isGiven(Json value) {
    return value.exists() && value.kind() != Json::Kind::Null;
}

std::string_view textOf(Json value, std::string_view key) {
    if (!value.isString())
        fail("\"%1\" must be a string.", key);
    return value.string();
}

bool flagOf(Json object, std::string_view key) {
    if (isGiven(object[key]) && !object[key].boolean())
        fail("\"%1\" must be true or false.", key);
    return object[key].boolean().value_or(false);
}

TypesByName typesOf(Json object, Format format = Format::Gguf) {
    if (isGiven(object) && !object.isObject())
        fail("\"%1\" must be an object of names and types.", object.key());
    TypesByName types;
    for (const Json member : object.children())
        types[std::string(member.key())] = parseTypeOrKeep(textOf(member, member.key()), format);
    return types;
}

QuantRecipe recipeIn(Json root, const QDir& folder) {
    if (root["weightsmith_recipe"].number().value_or(0) < 1)
        fail("It lacks \"weightsmith_recipe\": 1, so it is some other file.");
    if (root["weightsmith_recipe"].number() != recipeVersion)
        fail("It is of version %1, and this Weightsmith reads version %2. Update Weightsmith.",
             root["weightsmith_recipe"].raw(), recipeVersion);
    const Format format = root["scheme"].exists() ? Format::Safetensors : Format::Gguf;
    checkKeys(root,
              format == Format::Gguf ? "weightsmith_recipe preset pure towers routers imatrix rules tensors like"
                                     : "weightsmith_recipe scheme towers routers rules tensors",
              "The recipe");
    QuantRecipe recipe{.tensors = typesOf(root["tensors"], format),
                       .isPure = flagOf(root, "pure"),
                       .quantizesTowers = flagOf(root, "towers"),
                       .quantizesRouters = flagOf(root, "routers")};
    if (format == Format::Safetensors)
        recipe.scheme = parseTypeOrKeep(textOf(root["scheme"], "scheme"), format);
    if (isGiven(root["preset"]) && !isKeep(textOf(root["preset"], "preset")))
        recipe.preset = &parsePreset(root["preset"].string());
    if (isGiven(root["imatrix"]) && !textOf(root["imatrix"], "imatrix").empty())
        recipe.importancePath = absolutePath(folder.filePath(QString::fromUtf8(root["imatrix"].string())));
    if (isGiven(root["rules"]) && !root["rules"].isArray())
        fail("\"rules\" must be a list.");
    for (const Json rule : root["rules"].children()) {
        checkKeys(rule, "pattern type", "A rule");
        recipe.rules.push_back({QString::fromUtf8(textOf(rule["pattern"], "pattern")),
                                parseTypeOrKeep(textOf(rule["type"], "type"), format)});
    }
    if (const Json like = root["like"]; isGiven(like)) {
        checkKeys(like, "source file_type types wants_imatrix", "\"like\"");
        recipe.like = std::make_shared<TypeDonor>(TypeDonor{displayText(like["source"].string()),
                                                            typesOf(like["types"]),
                                                            gguf::fileTypeNamed(like["file_type"].string()),
                                                            {},
                                                            flagOf(like, "wants_imatrix")});
    }
    return recipe;
}

std::string_view nameOf(Type type) {
    return type ? type->name : "keep";
}

void writeTypes(JsonWriter& json, const char* key, const TypesByName& types) {
    json.key(key).beginObject();
    for (const auto& [name, type] : types)
        json.key(name).string(nameOf(type));
    json.endObject();
}

} // namespace

Type parseTypeOrKeep(std::string_view text, Format format) {
    const std::string name = displayText(text).trimmed().toStdString();
    return isKeep(text) ? nullptr : format == Format::Gguf ? parseType(name) : parseScheme(name);
}

TypeRule TypeRule::parse(std::string_view text, Format format) {
    const size_t equals = text.rfind('=');
    if (equals == std::string_view::npos || equals == 0)
        fail("The rule \"%1\" must be REGEX=TYPE, such as %2.", text,
             format == Format::Gguf ? "attn_v=Q6_K" : "down_proj=FP8");
    return {QString::fromUtf8(text.substr(0, equals)), parseTypeOrKeep(text.substr(equals + 1), format)};
}

std::shared_ptr<const TypeDonor> TypeDonor::of(const Model& model) {
    if (model.format != Format::Gguf)
        fail("%1 is no GGUF, so its types cannot be followed.", model.label());
    // A file that is cut short still lists its types; one that lacks a shard does not.
    if (model.metadata().count("split.tensors.count").value_or(0) > model.tensors.size())
        fail("Shards of %1 are missing, so not all of its types are known.", model.label());
    TypeDonor like{.source = model.label(), .label = gguf::fileTypeOf(model)};
    for (const TensorPtr& tensor : model.tensors) {
        if (tensor->data.type->holdsWeights())
            like.types[tensor->name] = tensor->data.type;
    }
    return std::make_shared<TypeDonor>(std::move(like));
}

QuantRecipe QuantRecipe::load(const QString& path) {
    const FilePtr file = InputFile::open(path);
    const JsonPtr json = readJsonFile(*file);
    if (!isUtf8(json->text()))
        fail("%1 is not UTF-8 text. Save it as UTF-8.", path);
    const auto recipe = attempt([&] { return recipeIn(json->root(), QFileInfo(file->path()).dir()); });
    if (!recipe)
        fail("Cannot use the recipe %1. %2", file->path(), recipe.error().message());
    return *recipe;
}

std::string QuantRecipe::textAt(const QString& path) const {
    JsonWriter json;
    json.beginObject().key("weightsmith_recipe").count(recipeVersion);
    if (scheme)
        json.key("scheme").string(nameOf(*scheme));
    else
        json.key("preset").string(preset ? preset->name : "keep").key("pure").boolean(isPure);
    json.key("towers").boolean(quantizesTowers).key("routers").boolean(quantizesRouters);
    if (!importancePath.isEmpty())
        json.key("imatrix").string(QFileInfo(absolutePath(path)).dir().relativeFilePath(absolutePath(importancePath)));
    json.key("rules").beginArray();
    for (const TypeRule& rule : rules)
        json.beginObject().key("pattern").string(rule.pattern).key("type").string(nameOf(rule.type)).endObject();
    writeTypes(json.endArray(), "tensors", tensors);
    if (like) {
        json.key("like").beginObject().key("source").string(like->source);
        if (like->wantsImportance)
            json.key("wants_imatrix").boolean(true);
        if (like->label)
            json.key("file_type").string(like->label->name);
        writeTypes(json, "types", like->types);
        json.endObject();
    }
    // People read and edit recipes, so they are indented.
    return QJsonDocument::fromJson(QByteArray::fromStdString(json.endObject().text())).toJson().toStdString();
}

} // namespace ws
