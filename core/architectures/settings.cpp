#include "core/architectures/settings.h"

namespace ws {
namespace {

/// The fields that mean the same in every config that has them.
constexpr auto universalSettings = std::to_array<Setting>({
    {"block_count", "num_hidden_layers"},
    {"embedding_length", "d_model n_embd hidden_size"},
    {"attention.head_count", "n_head num_attention_heads"},
    {"attention.head_count_kv", "num_key_value_heads"},
    {"attention.value_length_mla", "v_head_dim"},
});

std::string_view fieldsFor(std::span<const Setting> settings, std::string_view key) {
    const auto found = std::ranges::find(settings, key, &Setting::key);
    return found == settings.end() ? std::string_view() : found->fields;
}

} // namespace

Json textModelField(Json config, std::string_view field) {
    Json inText = config["text_config"];
    for (const std::string_view step : split(field, '.')) {
        inText = inText[step];
        config = config[step];
    }
    return inText.exists() ? inText : config;
}

std::string architectureOfConfig(Json config) {
    const std::string_view modelType = textModelField(config, "model_type").string();
    if (const std::string_view name = knownArchitectureName(modelType); !name.empty())
        return std::string(name);
    // llama.cpp goes by the class, and so converts many a model that has a type of its own. A wrapper's class says
    // nothing about a language model inside that it may not have been written for.
    const Json own = config["text_config"]["model_type"].exists() ? config["text_config"] : config;
    const std::vector<Json> classes = own["architectures"].children();
    const std::string_view name = classes.empty() ? "" : knownArchitectureName(classes.front().string());
    return name.empty() ? architectureName(modelType) : std::string(name);
}

std::string_view architectureShownBy(const Model& model) {
    const auto isThere = [&](std::string_view name) { return model.find(name) != nullptr; };
    for (const Descriptions& family : allDescriptions()) {
        for (const Architecture& architecture : family.architectures) {
            const std::string_view telltales = architecture.structure.telltales;
            if (!telltales.empty() && std::ranges::all_of(split(telltales, ' '), isThere))
                return architecture.identity.gguf;
        }
    }
    return {};
}

ModelSettings::ModelSettings(const Model& model) : m_model(model) {
    if (model.format == Format::Gguf)
        m_name = ws::architectureName(model.metadata().string("general.architecture"));
    else if (model.config)
        m_name = architectureOfConfig(model.config->root());
    m_architecture = findArchitecture(m_name);
}

std::optional<uint64_t> ModelSettings::countIn(Json config, std::string_view key) const {
    const std::string_view own = m_architecture ? fieldsFor(m_architecture->config.settings, key) : "";
    for (const std::string_view fields : {own, fieldsFor(universalSettings, key)}) {
        for (const std::string_view field : split(fields, ' ')) {
            if (const auto count = field.empty() ? std::nullopt : textModelField(config, field).count())
                return count;
        }
    }
    return std::nullopt;
}

std::optional<uint64_t> ModelSettings::stated(std::string_view key) const {
    if (m_model.format != Format::Gguf)
        return m_model.config ? countIn(m_model.config->root(), key) : std::nullopt;
    const Metadata& keys = m_model.metadata();
    const Value* value = keys.find(std::string(keys.string("general.architecture")) + '.' + std::string(key));
    std::optional<uint64_t> largest;
    for (size_t index = 0; value && index < value->size(); ++index)
        largest = std::max(largest, value->count(index));
    return largest;
}

std::string ModelSettings::placeOf(std::string_view key) const {
    if (m_model.format == Format::Gguf)
        return std::string(m_model.metadata().string("general.architecture")) + '.' + std::string(key);
    const Json config = m_model.config ? m_model.config->root() : Json();
    const std::string_view own = m_architecture ? fieldsFor(m_architecture->config.settings, key) : "";
    for (const std::string_view fields : {own, fieldsFor(universalSettings, key)}) {
        for (const std::string_view field : split(fields, ' ')) {
            if (!field.empty() && textModelField(config, field).count())
                return std::string(config["text_config"][field].exists() ? "text_config." : "").append(field);
        }
    }
    return own.empty()
               ? ""
               : std::string(config["text_config"].isObject() ? "text_config." : "").append(split(own, ' ').front());
}

std::optional<uint64_t> ModelSettings::count(std::string_view key) const {
    const std::optional<uint64_t> own = stated(key);
    if (own || !m_architecture || m_model.format == Format::Gguf)
        return own;
    const auto json = m_architecture->config.defaultsFor(textModelField(m_model.config->root(), "model_type").string());
    return json ? countIn(JsonDocument::parse(std::string(*json))->root(), key) : std::nullopt;
}

} // namespace ws
