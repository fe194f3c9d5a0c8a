#include "core/architectures/translation.h"

#include "core/architectures/settings.h"
#include "core/base/limits.h"
#include "core/base/parse_number.h"

#include <cmath>

namespace ws {
namespace {

Json atPath(Json object, std::string_view path) {
    for (const std::string_view step : split(path, '.'))
        object = object[step];
    return object;
}

/// "hidden_size", for messages.
std::string_view plainName(std::string_view fields) {
    const std::string_view last = fields.substr(fields.rfind(' ') + 1);
    return last.substr(last.starts_with('/') ? 1 : 0);
}

/// Older configs write some counts as 4096.0.
std::optional<uint64_t> countOf(Json value) {
    const double number = value.number().value_or(-1);
    if (number < 0 || number > std::numeric_limits<int32_t>::max() || number != std::floor(number))
        return std::nullopt;
    return static_cast<uint64_t>(number);
}

} // namespace

Translation::Translation(const Sources& sources, const ConfigRules& rules)
    : m_sources(sources),
      m_defaults(JsonDocument::parse(std::string(rules.defaultsFor(sources.modelType).value_or("{}")))) {
    const auto noteFault = [this](const auto& work) {
        if (const Result<void> outcome = attempt(work); !outcome && !faults.contains(outcome.error().message()))
            faults << outcome.error().message();
    };
    for (const Setting& setting : rules.settings)
        noteFault([&] { copy(setting); });
    for (const Assumption& assumption : rules.assumptions)
        assume(assumption);
    noteFault([&] {
        if (const uint64_t count = keys.count("block_count").value_or(0); count > limits::layers)
            fail("config.json declares %1 layers, which no model has.", count);
        if (sources.mtpLayers > 0) {
            setCount("block_count", known("block_count") + sources.mtpLayers);
            setCount("nextn_predict_layers", sources.mtpLayers);
        }
        if (rules.translate)
            rules.translate(*this);
    });
}

void Translation::copy(const Setting& setting) {
    if (!field(setting.fields).exists())
        return;
    if (setting.kind == Setting::Kind::Count)
        setCount(setting.key, count(setting.fields));
    else if (setting.kind == Setting::Kind::Real)
        setReal(setting.key, number(setting.fields));
    else
        setFlag(setting.key, flag(setting.fields));
}

Json Translation::field(std::string_view fields) const {
    for (const bool isStated : {true, false}) {
        bool isNull = false;
        for (const std::string_view path : split(fields, ' ')) {
            // The default rotary embedding is taken whole or not at all.
            if (!isStated && path.starts_with("rope_parameters.") &&
                (m_sources.section["rope_parameters"].isObject() || m_sources.section["rope_scaling"].isObject()))
                continue;
            const Json value = !isStated               ? atPath(m_defaults->root(), plainName(path))
                               : path.starts_with('/') ? atPath(m_sources.config, path.substr(1))
                                                       : atPath(m_sources.section, path);
            if (value.exists() && value.kind() != Json::Kind::Null)
                return value;
            isNull = isNull || value.exists();
        }
        if (isNull)
            break;
    }
    return {};
}

void Translation::failField(std::string_view fields, const char* wanted) const {
    const Json value = field(fields);
    if (!value.exists())
        fail("config.json does not give %1.", plainName(fields));
    fail("config.json gives %1 as %2, which is not %3.", value.key(), value.raw().substr(0, 60), msg(wanted));
}

uint64_t Translation::count(std::string_view fields, std::optional<uint64_t> otherwise) const {
    const Json value = field(fields);
    const std::optional<uint64_t> count = value.exists() ? countOf(value) : otherwise;
    if (!count)
        failField(fields, "a count");
    return *count;
}

double Translation::number(std::string_view fields, std::optional<double> otherwise) const {
    const Json value = field(fields);
    const std::optional<double> number = value.exists() ? value.number() : otherwise;
    if (!number || !std::isfinite(static_cast<float>(*number)) || *number < 0)
        failField(fields, "a number from 0 up");
    return *number;
}

bool Translation::flag(std::string_view fields, bool otherwise) const {
    const Json value = field(fields);
    const std::optional<bool> flag = value.exists() ? value.boolean() : otherwise;
    if (!flag)
        failField(fields, "true or false");
    return *flag;
}

std::vector<uint64_t> Translation::counts(std::string_view fields, std::vector<uint64_t> otherwise) const {
    const Json list = field(fields);
    if (!list.exists())
        return otherwise;
    std::vector<uint64_t> counts;
    for (const Json item : list.children()) {
        if (const std::optional<uint64_t> count = countOf(item))
            counts.push_back(*count);
    }
    if (!list.isArray() || counts.size() != list.children().size())
        failField(fields, "a list of counts");
    return counts;
}

std::vector<bool> Translation::layersOfType(std::string_view list, std::string_view type, std::string_view otherType,
                                            const std::function<bool(uint64_t)>& rule) const {
    const std::vector<Json> types = field(list).children();
    if (field(list).exists() && types.size() != layers())
        fail("config.json declares %1 layers, but its %2 lists %3.", layers(), list, types.size());
    std::vector<bool> flags;
    for (uint64_t layer = 0; layer < layers(); ++layer) {
        if (!types.empty() && types[layer].string() != type && !hasWord(otherType, types[layer].string()))
            fail("config.json has %1 in %2, a kind of layer that llama.cpp lacks here.", types[layer].raw(), list);
        flags.push_back(types.empty() ? rule(layer) : types[layer].string() == type);
    }
    return flags;
}

uint64_t Translation::known(std::string_view key) const {
    const uint64_t count = keys.count(key).value_or(0);
    if (count == 0)
        fail("config.json does not give its %1.", key);
    return count;
}

uint64_t Translation::headSize() const {
    return count("head_dim", known("embedding_length") / known("attention.head_count"));
}

void Translation::setCount(std::string_view key, uint64_t count) {
    if (count > std::numeric_limits<int32_t>::max())
        fail("config.json implies a %1 of %2, which no model has.", key, count);
    keys.set(key, Value::ofNumber(ValueType::U32, static_cast<uint32_t>(count)));
}

void Translation::setReal(std::string_view key, double number) {
    keys.set(key, Value::ofNumber(ValueType::F32, static_cast<float>(number)));
}

void Translation::setFlag(std::string_view key, bool flag) {
    keys.set(key, Value::ofFlag(flag));
}

void Translation::setCounts(std::string_view key, const std::vector<uint64_t>& counts) {
    keys.set(key, Value::ofNumbers<int32_t>(ValueType::I32, counts));
}

void Translation::setFlags(std::string_view key, const std::vector<bool>& flags) {
    keys.set(key, Value::ofNumbers<uint8_t>(ValueType::Bool, flags));
}

void Translation::assume(const Assumption& assumption) {
    const Json value = field(assumption.fields);
    const auto isSame = [&](std::string_view word) {
        return value.number() ? value.number() == parseNumber<double>(word)
                              : word == (value.isString() ? value.string() : value.raw());
    };
    const std::vector<std::string_view> words = split(assumption.values, ' ');
    if (value.exists() && std::ranges::none_of(words, isSame))
        departures << msg("%1 is %2, and llama.cpp always computes with %3", value.key(), value.raw().substr(0, 60),
                          words.front());
}

std::optional<uint64_t> periodOf(const std::vector<bool>& flags) {
    const auto period = static_cast<uint64_t>(std::ranges::find(flags, false) - flags.begin()) + 1;
    for (size_t layer = 0; layer < flags.size(); ++layer) {
        if (flags[layer] != ((layer + 1) % period != 0))
            return std::nullopt;
    }
    return period;
}

TextTranslation TextTranslation::of(Json config) {
    const Json section = config["text_config"].isObject() ? config["text_config"] : config;
    TextTranslation text{.sources = {config, section, {}, textModelField(config, "model_type").string()}};
    // A wrapper may have an architecture of its own in llama.cpp, as Mistral 3 has.
    for (const std::string& name : {architectureName(config["model_type"].string()), architectureOfConfig(config)}) {
        const Architecture* architecture = findArchitecture(name);
        text.name = name;
        if (architecture && architecture->outline && architecture->config.defaultsFor(text.sources.modelType)) {
            text.architecture = architecture;
            break;
        }
    }
    return text;
}

} // namespace ws
