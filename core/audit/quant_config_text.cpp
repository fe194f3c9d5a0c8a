#include "core/audit/quant_config_text.h"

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

QString headlineOf(const QuantGroup& group) {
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

void addFact(QuantConfigText& text, const QString& label, const QString& value) {
    if (!value.isEmpty())
        text.facts.push_back({label, value});
}

void addGroup(const QuantConfig& quantConfig, const QuantGroup& group, const QString& prefix, QuantConfigText& text) {
    const auto add = std::bind_front(addFact, std::ref(text));
    const auto label = [&](const char* what) { return prefix.isEmpty() ? msg(what) : prefix + msg(what).toLower(); };
    add(label("Weights"), group.weights ? describe(*group.weights) : displayText(group.scheme));
    add(label("Input activations"), group.inputs    ? describe(*group.inputs)
                                    : group.weights ? msg("not quantized")
                                                    : QString());
    add(label("Output activations"), group.outputs ? describe(*group.outputs) : QString());
    add(label("Format"), group.format == quantConfig.format ? QString() : displayText(group.format));
    add(label("Targets"), quantConfig.method == Method::Mxfp4 ? msg("the experts") : listOf(group.targets));
}

void addQuantConfig(const QuantConfig& quantConfig, QuantConfigText& text) {
    const auto add = std::bind_front(addFact, std::ref(text));
    add(msg("Method"), quantConfig.producer.empty() ? displayText(quantConfig.methodName)
                                                    : msg("%1, by %2", quantConfig.methodName, quantConfig.producer));
    add(msg("Format"), displayText(quantConfig.format));
    add(msg("Status"), displayText(quantConfig.status));
    QStringList headlines;
    for (size_t index = 0; const QuantGroup& group : quantConfig.groups | std::views::take(16)) {
        ++index;
        const QString prefix = quantConfig.groups.size() == 1
                                   ? QString()
                                   : (group.name.empty() ? msg("Group %1", index) : displayText(group.name)) + ": ";
        headlines << headlineOf(group);
        addGroup(quantConfig, group, prefix, text);
    }
    add(msg("Ignores"), listOf(quantConfig.ignored));
    if (quantConfig.method != Method::Unknown)
        add(msg("KV cache"), quantConfig.kvCache ? describe(*quantConfig.kvCache) : msg("not quantized"));
    headlines.removeAll(QString());
    headlines.removeDuplicates();
    text.headline = !headlines.isEmpty()  ? headlines.join("; ")
                    : quantConfig.kvCache ? msg("KV cache only")
                                          : displayText(quantConfig.methodName);
}

/// Loaders of a pipeline spare modules that no config names, so these quantization configs are shown but not checked.
void addComponentQuantConfigs(const Checkpoint& checkpoint, QuantConfigText& text) {
    QStringList headlines;
    for (const auto& [component, quantConfig] : checkpoint.componentQuantConfigs) {
        QuantConfigText own;
        addQuantConfig(quantConfig, own);
        headlines << msg("%1: %2", component, own.headline);
        addFact(text, displayText(component), msg("%1, not checked against the weights", quantConfig.methodName));
    }
    text.headline = headlines.join("; ");
}

/// Where layers have heads of different sizes, a rewritten config that loses these settings makes a model load wrongly.
void addTextSettings(const Checkpoint& checkpoint, QuantConfigText& text) {
    const auto has = [&](const char* key) {
        const Json value = checkpoint.textSetting(key);
        return value.exists() && value.kind() != Json::Kind::Null;
    };
    constexpr std::array signs{"per_layer_config", "global_head_dim", "num_global_key_value_heads", "attention_k_eq_v"};
    std::vector<QuantConfigText::Fact>& facts = std::ranges::any_of(signs, has) ? text.facts : text.idleFacts;
    if (checkpoint.config()["text_config"].isObject())
        facts.push_back({"per_layer_config", has("per_layer_config") ? msg("present") : msg("absent")});
    for (const char* key : {"head_dim", "global_head_dim", "num_key_value_heads", "num_global_key_value_heads"}) {
        if (has(key))
            facts.push_back({key, displayText(checkpoint.textSetting(key).raw().substr(0, 80))});
    }
}

} // namespace

QuantConfigText describeQuantConfig(const Checkpoint& checkpoint) {
    QuantConfigText text;
    bool isQuantized = false;
    for (size_t position = 0; position < checkpoint.identities.size() && !isQuantized; ++position)
        isQuantized = isStoredQuantized(checkpoint.tensor(position), checkpoint.identities[position]);
    if (checkpoint.quantConfig) {
        addQuantConfig(*checkpoint.quantConfig, text);
    } else if (!checkpoint.componentQuantConfigs.empty()) {
        addComponentQuantConfigs(checkpoint, text);
    } else if (const gguf::FileType* label = gguf::fileTypeOf(*checkpoint.model)) {
        text.headline = msg("GGUF, labelled %1", label->name);
    } else {
        text.isIdle = !isQuantized;
        text.headline = isQuantized                         ? msg("Quantized, with no config for it")
                        : checkpoint.model->tensors.empty() ? msg("No quantization config")
                                                            : msg("Not quantized");
    }
    if (checkpoint.projector)
        text.facts.push_back({msg("Projector file"), checkpoint.projector->label()});
    addTextSettings(checkpoint, text);
    text.isIdle = text.isIdle && text.facts.empty();
    return text;
}

} // namespace ws
