#include "core/formats/packed/quant_config.h"

#include "core/formats/detect.h"

#include <array>
#include <map>

namespace ws {
namespace {

using enum PatternSyntax;

void addPatterns(PatternList& list, Json texts, PatternSyntax syntax) {
    for (const Json text : texts.isString() ? std::vector{texts} : texts.children()) {
        if (!text.string().empty())
            list.add(std::string(text.string()), syntax);
    }
}

NumberFormat integers(uint64_t bits, uint64_t groupSize) {
    return {.bits = bits, .strategy = groupSize > 0 ? "group" : "channel", .groupSize = groupSize};
}

NumberFormat floats(uint64_t bits, const char* strategy, uint64_t groupSize = 0, const char* dynamic = "") {
    return {.bits = bits, .isFloat = true, .strategy = strategy, .groupSize = groupSize, .dynamic = dynamic};
}

void setBlock(NumberFormat& format, Json size) {
    const std::vector<Json> sides = size.children();
    if (sides.size() == 2) {
        format.strategy = "block";
        format.blockRows = sides[0].count().value_or(0);
        format.blockColumns = sides[1].count().value_or(0);
    }
}

std::optional<NumberFormat> numberFormatOf(Json json) {
    if (!json.isObject())
        return std::nullopt;
    NumberFormat format{.bits = json["num_bits"].count().value_or(8),
                        .isFloat = json["type"].string() == "float",
                        .groupSize = json["group_size"].count().value_or(0),
                        .isSymmetric = json["symmetric"].boolean(),
                        .dynamic = json["dynamic"].boolean() == true ? "true" : std::string(json["dynamic"].string())};
    format.strategy = format.groupSize > 0 ? "group" : json["group_size"].number() == -1 ? "channel" : "tensor";
    const Json order = json["actorder"];
    format.ordersColumns = order.boolean() == true || order.string() == "group" || order.string() == "dynamic";
    setBlock(format, json["block_structure"]);
    if (json["strategy"].isString())
        format.strategy = json["strategy"].string();
    return format;
}

/// The schemes that a name alone stands for, in compressed-tensors and in ModelOpt.
QuantGroup presetNamed(std::string_view name) {
    struct Preset {
        std::string_view names;
        NumberFormat weights;
        std::optional<NumberFormat> inputs;
    };
    const NumberFormat tokenIntegers{.bits = 8, .strategy = "token", .dynamic = "true"};
    const NumberFormat blocks{.bits = 8, .isFloat = true, .strategy = "block", .blockRows = 128, .blockColumns = 128};
    const auto presets = std::to_array<Preset>({
        {"NVFP4 NVFP4_AWQ", floats(4, "tensor_group", 16), floats(4, "tensor_group", 16, "local")},
        {"NVFP4A16 W4A16_NVFP4", floats(4, "tensor_group", 16)},
        {"MXFP4", floats(4, "group", 32), floats(4, "group", 32, "true")},
        {"MXFP4A16", floats(4, "group", 32)},
        {"MXFP8", floats(8, "group", 32), floats(8, "group", 32, "true")},
        {"MXFP8A16", floats(8, "group", 32)},
        {"FP8", floats(8, "tensor"), floats(8, "tensor")},
        {"FP8_DYNAMIC FP8_PER_CHANNEL_PER_TOKEN", floats(8, "channel"), floats(8, "token", 0, "true")},
        {"FP8_BLOCK", blocks, floats(8, "group", 128, "true")},
        {"W8A8 INT8", integers(8, 0), tokenIntegers},
        {"W8A16", integers(8, 128)},
        {"W4A16 W4A16_ASYM W4A16_AWQ", integers(4, 128)},
        {"W4A8", integers(4, 128), tokenIntegers},
        {"W4AFP8", integers(4, 128), floats(8, "token", 0, "true")},
    });
    const auto* preset = std::ranges::find_if(presets, [&](const Preset& each) { return hasWord(each.names, name); });
    if (preset == presets.end())
        return {.name = std::string(name), .scheme = name == "UNQUANTIZED" ? "" : std::string(name)};
    return {.name = std::string(name), .weights = preset->weights, .inputs = preset->inputs};
}

void readGroups(QuantConfig& quantConfig, PatternSyntax syntax) {
    for (const Json json : quantConfig.settings["config_groups"].children()) {
        QuantGroup group = json.isArray() ? presetNamed(json.key())
                                          : QuantGroup{.name = std::string(json.key()),
                                                       .weights = numberFormatOf(json["weights"]),
                                                       .inputs = numberFormatOf(json["input_activations"]),
                                                       .outputs = numberFormatOf(json["output_activations"]),
                                                       .format = std::string(json["format"].string())};
        addPatterns(group.targets, json.isArray() ? json : json["targets"], syntax);
        quantConfig.groups.push_back(std::move(group));
    }
    quantConfig.kvCache = numberFormatOf(quantConfig.settings["kv_cache_scheme"]);
}

void readCompressedTensors(QuantConfig& quantConfig) {
    quantConfig.format = quantConfig.settings["format"].string();
    quantConfig.status = quantConfig.settings["quantization_status"].string();
    readGroups(quantConfig, CompressedTensors);
    addPatterns(quantConfig.ignored, quantConfig.settings["ignore"], CompressedTensors);
}

void readModelOpt(QuantConfig& quantConfig) {
    const Json settings = quantConfig.settings;
    const Json producer =
        settings["producer"].exists() ? settings["producer"] : quantConfig.document->root()["producer"];
    if (producer.isObject())
        quantConfig.producer = std::string(producer["name"].string()) + ' ' + std::string(producer["version"].string());
    quantConfig.format = settings["quant_algo"].string();
    readGroups(quantConfig, Glob);
    // vLLM also finds an entry inside a longer word, as `mlp.gate` in `mlp.gate_proj`.
    PatternList& byWholeSegments = quantConfig.ignoredByOthers.emplace();
    for (const char* key : {"ignore", "exclude_modules"}) {
        addPatterns(quantConfig.ignored, settings[key], GlobOrText);
        addPatterns(byWholeSegments, settings[key], GlobOrSegments);
    }
    if (const std::string_view cache = settings["kv_cache_quant_algo"].string(); !cache.empty())
        quantConfig.kvCache = presetNamed(cache).weights;
    if (!quantConfig.groups.empty())
        return;
    std::map<std::string_view, size_t> groupOf;
    for (const Json layer : settings["quantized_layers"].children()) {
        const auto [entry, isNew] = groupOf.try_emplace(layer["quant_algo"].string(), quantConfig.groups.size());
        if (isNew)
            quantConfig.groups.push_back(presetNamed(entry->first));
        QuantGroup& group = quantConfig.groups[entry->second];
        // An entry may stand for a whole set of experts.
        group.targets.add(std::string(layer.key()) + (layer.key().ends_with("experts") ? ".*" : ""), Glob);
    }
    if (quantConfig.groups.empty() && !quantConfig.format.empty()) {
        quantConfig.groups.push_back(presetNamed(quantConfig.format));
        quantConfig.groups.back().targets.add("Linear", Glob);
    }
}

PatternList unconvertedIn(Json settings, PatternSyntax syntax) {
    PatternList list;
    for (const char* key : {"modules_to_not_convert", "ignored_layers", "llm_int8_skip_modules"})
        addPatterns(list, settings[key], syntax);
    return list;
}

/// transformers 4, diffusers and vLLM find an entry anywhere in a path, and transformers 5 only at its ends.
void readDisputedList(QuantConfig& quantConfig) {
    quantConfig.ignored = unconvertedIn(quantConfig.settings, Segments);
    if (!quantConfig.document->root()["_diffusers_version"].exists())
        quantConfig.ignoredByOthers = unconvertedIn(quantConfig.settings, StartOrEnd);
}

void readBlockFp8(QuantConfig& quantConfig) {
    const bool isDynamic = quantConfig.settings["activation_scheme"].string() != "static";
    QuantGroup group{.weights = floats(8, "tensor"),
                     .inputs = floats(8, isDynamic ? "" : "tensor", 0, isDynamic ? "true" : "")};
    setBlock(*group.weights, quantConfig.settings["weight_block_size"]);
    quantConfig.groups.push_back(std::move(group));
    quantConfig.ignored = unconvertedIn(quantConfig.settings, StartOrEnd);
    const Json config = quantConfig.document->root();
    quantConfig.expertType =
        (config["expert_dtype"].exists() ? config : config["text_config"])["expert_dtype"].string();
    if (quantConfig.expertType == "fp4") {
        quantConfig.groups.push_back({.weights = floats(4, "group", 32), .inputs = quantConfig.groups.front().inputs});
        quantConfig.groups.back().targets.add("experts", Segments);
    }
}

void readMxfp4(QuantConfig& quantConfig) {
    quantConfig.groups.push_back({.weights = floats(4, "group", 32)});
    quantConfig.groups.back().targets.add(R"(re:.*\.experts\.(gate_up|down)_proj$)", CompressedTensors);
    quantConfig.ignored = unconvertedIn(quantConfig.settings, StartOrEnd);
}

void readGptq(QuantConfig& quantConfig) {
    const Json settings = quantConfig.settings;
    quantConfig.format =
        (settings["checkpoint_format"].isString() ? settings["checkpoint_format"] : settings["format"]).string();
    NumberFormat weights = integers(settings["bits"].count().value_or(0), settings["group_size"].count().value_or(0));
    weights.isSymmetric = settings["sym"].boolean();
    quantConfig.groups.push_back({.weights = weights});
    for (const Json step : settings["modules_in_block_to_quantize"].children())
        addPatterns(quantConfig.groups.back().targets, step, Segments);
    quantConfig.ignored = unconvertedIn(settings, Segments);
    for (const Json rule : settings["dynamic"].children()) {
        if (rule.key().starts_with("-:")) {
            quantConfig.ignored.add("re:" + std::string(rule.key().substr(2)), CompressedTensors);
        } else if (rule["bits"].exists() || rule["group_size"].exists()) {
            QuantGroup group{.weights = integers(rule["bits"].count().value_or(weights.bits),
                                                 rule["group_size"].exists() ? rule["group_size"].count().value_or(0)
                                                                             : weights.groupSize)};
            group.targets.add("re:" + std::string(rule.key().substr(rule.key().starts_with("+:") ? 2 : 0)),
                              CompressedTensors);
            quantConfig.groups.push_back(std::move(group));
        }
    }
}

void readAwq(QuantConfig& quantConfig) {
    const Json settings = quantConfig.settings;
    const auto either = [&](const char* key, const char* olderKey) {
        return (settings[key].exists() ? settings[key] : settings[olderKey]).count().value_or(0);
    };
    quantConfig.format = (settings["version"].isString() ? settings["version"] : settings["format"]).string();
    quantConfig.groups.push_back({.weights = integers(either("bits", "w_bit"), either("group_size", "q_group_size"))});
    readDisputedList(quantConfig);
}

void readBitsandbytes(QuantConfig& quantConfig) {
    if (quantConfig.settings["load_in_8bit"].boolean() == true) {
        quantConfig.groups.push_back(
            {.weights = integers(8, 0), .inputs = NumberFormat{.bits = 8, .strategy = "token", .dynamic = "true"}});
    } else {
        const bool isNf4 = quantConfig.settings["bnb_4bit_quant_type"].string() == "nf4";
        quantConfig.groups.push_back({.scheme = isNf4 ? "NF4" : "FP4", .weights = floats(4, "group")});
        if (quantConfig.settings["bnb_4bit_use_double_quant"].boolean() == true)
            quantConfig.format = "double quantization";
    }
    readDisputedList(quantConfig);
}

void readMlx(QuantConfig& quantConfig) {
    const Json usualBits = quantConfig.settings["bits"];
    const Json usualGroupSize = quantConfig.settings["group_size"];
    const auto formatOf = [&](Json json) {
        const auto count = [](Json own, Json usual) { return (own.exists() ? own : usual).count().value_or(0); };
        NumberFormat format = integers(count(json["bits"], usualBits), count(json["group_size"], usualGroupSize));
        // An override that names no mode is affine, whatever the rest is.
        format.isFloat = json["mode"].string().contains("fp");
        return format;
    };
    quantConfig.format = quantConfig.settings["mode"].string();
    quantConfig.groups.push_back({.weights = formatOf(quantConfig.settings)});
    std::map<std::tuple<uint64_t, uint64_t, bool>, size_t> groupOf;
    for (const Json module : quantConfig.settings.children()) {
        if (module.boolean() == false)
            quantConfig.ignored.add(std::string(module.key()), Glob);
        if (!module.isObject())
            continue;
        const NumberFormat format = formatOf(module);
        const auto [entry, isNew] =
            groupOf.try_emplace({format.bits, format.groupSize, format.isFloat}, quantConfig.groups.size());
        if (isNew)
            quantConfig.groups.push_back({.weights = format});
        quantConfig.groups[entry->second].targets.add(std::string(module.key()), Glob);
    }
}

struct Reader {
    std::string_view names;
    Method method;
    void (*read)(QuantConfig&);
};

constexpr auto readers = std::to_array<Reader>({
    {"compressed-tensors compressed_tensors sparseml", Method::CompressedTensors, readCompressedTensors},
    {"modelopt modelopt_fp4 modelopt_mixed", Method::ModelOpt, readModelOpt},
    {"fp8", Method::BlockFp8, readBlockFp8},
    {"mxfp4", Method::Mxfp4, readMxfp4},
    {"gptq", Method::Gptq, readGptq},
    {"awq", Method::Awq, readAwq},
    {"bitsandbytes", Method::Bitsandbytes, readBitsandbytes},
    {"mlx", Method::Mlx, readMlx},
});

std::string schemeOf(const NumberFormat& weights) {
    if (weights.isFloat && weights.bits == 4 && (weights.groupSize == 16 || weights.groupSize == 32))
        return weights.groupSize == 16 ? "NVFP4" : "MXFP4";
    if (weights.isFloat && weights.bits == 8 && weights.groupSize == 32)
        return "MXFP8";
    return (weights.isFloat ? "FP" : "INT") + (weights.bits > 0 ? std::to_string(weights.bits) : "");
}

/// A config may have a group for each module, so they are not tried one by one.
void gatherTargets(QuantConfig& quantConfig) {
    for (size_t group = 0; group < quantConfig.groups.size(); ++group) {
        const std::vector<ModulePattern>& targets = quantConfig.groups[group].targets.patterns();
        if (targets.empty() && !quantConfig.impliedGroup && quantConfig.method != Method::CompressedTensors)
            quantConfig.impliedGroup = group;
        for (const ModulePattern& target : targets) {
            quantConfig.allTargets.add(target);
            quantConfig.groupOfTarget.push_back(group);
        }
    }
}

/// `method` is what the settings' place implies, in case they name none.
QuantConfig readQuantConfig(const JsonPtr& document, Json settings, std::string_view method) {
    if (settings["quant_method"].isString())
        method = settings["quant_method"].string();
    else if (settings["quant_algo"].exists())
        method = "modelopt";
    else if (settings["load_in_4bit"].exists() || settings["load_in_8bit"].exists())
        method = "bitsandbytes";
    QuantConfig quantConfig{.methodName = std::string(method), .document = document, .settings = settings};
    const auto* reader = std::ranges::find_if(readers, [&](const Reader& each) { return hasWord(each.names, method); });
    if (reader == readers.end())
        return quantConfig;
    // Each weight looks some settings up. Only MLX lists modules among them, and its weights look up none.
    constexpr uint64_t mostSettings = 1'000;
    if (reader->method != Method::Mlx && settings.children().size() > mostSettings)
        fail("The quantization config has more than the limit of %1 settings.", mostSettings);
    quantConfig.method = reader->method;
    reader->read(quantConfig);
    for (QuantGroup& group : quantConfig.groups) {
        if (group.scheme.empty() && group.weights)
            group.scheme = schemeOf(*group.weights);
        if (group.format.empty())
            group.format = quantConfig.format;
    }
    gatherTargets(quantConfig);
    return quantConfig;
}

} // namespace

const QuantGroup* QuantConfig::groupFor(const Module& module) const {
    const std::vector<ModulePattern>& targets = allTargets.patterns();
    std::vector<size_t> candidates = allTargets.candidatesFor(module);
    // GPTQ's rules apply in the order of the file, and compressed-tensors sorts its targets.
    std::ranges::sort(candidates, {}, [&](size_t position) {
        const std::string_view text = targets[position].text();
        return std::tuple(targets[position].kind(), method == Method::Gptq ? std::string_view() : text, position);
    });
    for (const size_t position : candidates) {
        const std::optional<bool> matches = targets[position].matches(module);
        if (!matches)
            throw targets[position].undecided();
        if (*matches)
            return &groups[groupOfTarget[position]];
    }
    return impliedGroup ? &groups[*impliedGroup] : nullptr;
}

bool QuantConfig::isIgnoredByAnyLoader(const Module& module) const {
    return ignored.find(module) || (ignoredByOthers && ignoredByOthers->find(module));
}

bool QuantConfig::isIgnoredByEveryLoader(const Module& module) const {
    return ignored.find(module) && (!ignoredByOthers || ignoredByOthers->find(module));
}

std::optional<QuantConfig> quantConfigOf(const Model& model, std::string_view component) {
    const QString folder = QString::fromStdString(componentPrefix(component));
    JsonPtr configFile = model.config;
    if (!component.empty()) {
        const Companion* own = model.findCompanion(folder + "config.json");
        configFile = own ? readJsonFile(*own) : nullptr;
    }
    const Json config = configFile ? configFile->root() : Json();
    if (config["quantization"].isObject() && config["quantization"]["bits"].exists())
        return readQuantConfig(configFile, config["quantization"], "mlx");
    for (const char* key : {"quantization_config", "compression_config"}) {
        if (config[key].isObject())
            return readQuantConfig(configFile, config[key], {});
    }
    if (const Json settings = config["text_config"]["quantization_config"]; settings.isObject()) {
        QuantConfig quantConfig = readQuantConfig(configFile, settings, {});
        quantConfig.isForTextOnly = true;
        return quantConfig;
    }
    for (const auto& [name, method] : {std::pair{"hf_quant_config.json", "modelopt"},
                                       {"quantize_config.json", "gptq"},
                                       {"quant_config.json", "awq"}}) {
        const Companion* file = model.findCompanion(folder + name);
        if (!file)
            continue;
        const JsonPtr document = readJsonFile(*file);
        const Json inner = document->root()["quantization"];
        return readQuantConfig(document, inner.isObject() ? inner : document->root(), method);
    }
    return std::nullopt;
}

} // namespace ws
