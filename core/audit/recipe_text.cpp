#include "core/audit/recipe_text.h"

#include "core/formats/gguf/file_type.h"

#include <ranges>

namespace ws {
namespace {

QString describe(const NumberFormat& format) {
    QStringList words{msg(format.isFloat ? "%1-bit float" : "%1-bit integer", format.bits)};
    if (format.blockRows > 0)
        words << msg("blocks of %1 × %2", format.blockRows, format.blockColumns);
    else if (format.groupSize > 0)
        words << msg(format.strategy == "tensor_group" ? "groups of %1 under a tensor scale" : "groups of %1",
                     format.groupSize);
    else if (!format.strategy.empty())
        words << msg("per %1", format.strategy);
    if (format.isSymmetric && !format.isFloat)
        words << msg(*format.isSymmetric ? "symmetric" : "asymmetric");
    if (!format.dynamic.empty())
        words << msg(format.dynamic == "local" ? "locally dynamic" : "dynamic");
    return words.join(", ");
}

QString headlineOf(const RecipeGroup& group) {
    if (!group.weights || group.weights->bits == 0)
        return displayText(group.scheme);
    const uint64_t bits = group.weights->bits;
    return group.inputs ? msg("%1, W%2A%3", group.scheme, bits, group.inputs->bits)
                        : msg("%1, W%2A16, weight-only", group.scheme, bits);
}

QString listOf(const PatternList& list) {
    QStringList texts;
    for (const ModulePattern& pattern : list.patterns())
        texts << displayText(pattern.text());
    return formatList(texts, 4);
}

void addFact(RecipeText& text, const QString& label, const QString& value) {
    if (!value.isEmpty())
        text.facts.push_back({label, value});
}

void addGroup(const Recipe& recipe, const RecipeGroup& group, const QString& prefix, RecipeText& text) {
    const auto add = std::bind_front(addFact, std::ref(text));
    const auto label = [&](const char* what) { return prefix.isEmpty() ? msg(what) : prefix + msg(what).toLower(); };
    add(label("Weights"), group.weights ? describe(*group.weights) : displayText(group.scheme));
    add(label("Input activations"), group.inputs    ? describe(*group.inputs)
                                    : group.weights ? msg("not quantized")
                                                    : QString());
    add(label("Output activations"), group.outputs ? describe(*group.outputs) : QString());
    add(label("Format"), group.format == recipe.format ? QString() : displayText(group.format));
    add(label("Targets"), recipe.method == Method::Mxfp4 ? msg("the experts") : listOf(group.targets));
}

void addRecipe(const Recipe& recipe, RecipeText& text) {
    const auto add = std::bind_front(addFact, std::ref(text));
    add(msg("Method"), recipe.producer.empty() ? displayText(recipe.methodName)
                                               : msg("%1, by %2", recipe.methodName, recipe.producer));
    add(msg("Format"), displayText(recipe.format));
    add(msg("Status"), displayText(recipe.status));
    QStringList headlines;
    for (size_t index = 0; const RecipeGroup& group : recipe.groups | std::views::take(16)) {
        ++index;
        const QString prefix = recipe.groups.size() == 1
                                   ? QString()
                                   : (group.name.empty() ? msg("Group %1", index) : displayText(group.name)) + ": ";
        headlines << headlineOf(group);
        addGroup(recipe, group, prefix, text);
    }
    add(msg("Ignores"), listOf(recipe.ignored));
    if (recipe.method != Method::Unknown)
        add(msg("KV cache"), recipe.kvCache ? describe(*recipe.kvCache) : msg("not quantized"));
    headlines.removeAll(QString());
    headlines.removeDuplicates();
    text.headline = !headlines.isEmpty() ? headlines.join("; ")
                    : recipe.kvCache     ? msg("KV cache only")
                                         : displayText(recipe.methodName);
}

/// Loaders of a pipeline spare modules that no config names, so these recipes are shown but not checked.
void addComponentRecipes(const Checkpoint& checkpoint, RecipeText& text) {
    QStringList headlines;
    for (const auto& [component, recipe] : checkpoint.componentRecipes) {
        RecipeText own;
        addRecipe(recipe, own);
        headlines << msg("%1: %2", component, own.headline);
        addFact(text, displayText(component), msg("%1, not checked against the weights", recipe.methodName));
    }
    text.headline = headlines.join("; ");
}

/// Settings whose loss in a rewritten config makes a model load wrongly.
void addTextSettings(const Checkpoint& checkpoint, RecipeText& text) {
    if (checkpoint.config()["text_config"].isObject()) {
        const Json layers = checkpoint.config()["text_config"]["per_layer_config"];
        text.facts.push_back({"per_layer_config",
                              layers.exists() && layers.kind() != Json::Kind::Null ? msg("present") : msg("absent")});
    }
    for (const char* key : {"head_dim", "global_head_dim", "num_key_value_heads", "num_global_key_value_heads"}) {
        if (const Json value = checkpoint.textSetting(key); value.exists() && value.kind() != Json::Kind::Null)
            text.facts.push_back({key, displayText(value.raw().substr(0, 80))});
    }
}

} // namespace

RecipeText describeRecipe(const Checkpoint& checkpoint) {
    RecipeText text;
    bool isQuantized = false;
    for (size_t position = 0; position < checkpoint.identities.size() && !isQuantized; ++position)
        isQuantized = isStoredQuantized(checkpoint.tensor(position), checkpoint.identities[position]);
    if (checkpoint.recipe)
        addRecipe(*checkpoint.recipe, text);
    else if (!checkpoint.componentRecipes.empty())
        addComponentRecipes(checkpoint, text);
    else if (const gguf::FileType* label = gguf::fileTypeOf(*checkpoint.model))
        text.headline = msg("GGUF, labelled %1", label->name);
    else
        text.headline = isQuantized                         ? msg("Quantized, with no recipe")
                        : checkpoint.model->tensors.empty() ? msg("No recipe")
                                                            : msg("Not quantized");
    if (checkpoint.projector)
        text.facts.push_back({msg("Projector file"), checkpoint.projector->label()});
    addTextSettings(checkpoint, text);
    return text;
}

} // namespace ws
