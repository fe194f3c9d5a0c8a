#include "core/analysis/difference_topics.h"
#include "core/architectures/constraints.h"
#include "core/architectures/settings.h"
#include "core/base/parse_number.h"

#include <set>

namespace ws {
namespace {

/// What llama.cpp's converter copies from the config of any architecture. It works others out, each in its own way.
constexpr auto copiedSettings = std::to_array<Setting>({
    {"vocab_size", "vocab_size"},
    {"block_count", "num_hidden_layers n_layer"},
    {"context_length", "max_position_embeddings"},
    {"embedding_length", "hidden_size n_embd"},
    {"attention.head_count", "num_attention_heads n_head"},
    {"attention.head_count_kv", "num_key_value_heads"},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
    {"attention.layer_norm_epsilon", "layer_norm_eps layer_norm_epsilon"},
    {"rope.freq_base", "rope_parameters.rope_theta rope_theta"},
    {"rope.scaling.factor", "rope_parameters.factor rope_scaling.factor"},
    {"expert_count", "num_local_experts num_experts n_routed_experts"},
    {"expert_used_count", "num_experts_per_tok"},
});

/// The same from `vision_config` to an mmproj file.
constexpr auto copiedVisionSettings = std::to_array<Setting>({
    {"block_count", "num_hidden_layers depth"},
    {"embedding_length", "embed_dim hidden_size"},
    {"attention.head_count", "num_attention_heads num_heads"},
    {"image_size", "image_size"},
    {"patch_size", "patch_size"},
});

/// The settings of a GGUF against those of a config.json.
class SettingsAcrossFormats {
public:
    SettingsAcrossFormats(const Model& gguf, const Model& folder, bool isGgufOurs, DifferenceList& list)
        : m_gguf(gguf), m_folder(folder), m_isGgufOurs(isGgufOurs), m_list(list) {}

    void run() {
        if (!m_folder.config)
            fail("%1 has no config.json that can be read.", m_folder.label());
        if (!isProjectorFile(m_gguf))
            compareLanguageModels();
        for (const Setting& setting : copiedVisionSettings)
            compareNumber("clip.vision.", setting, m_folder.config->root()["vision_config"]);
        if (m_compared.isEmpty())
            fail("No key of %1 is known to stand for a setting that %2 states.", m_gguf.label(), m_folder.label());
        m_list.notes << msg("Across formats, only what both state and is known to correspond is compared: %1.",
                            formatList(m_compared, m_compared.size()));
    }

private:
    void compareLanguageModels() {
        const ModelSettings keys(m_gguf);
        const std::string& stated = keys.architectureName();
        const std::string implied = ModelSettings(m_folder).architectureName();
        if (!stated.empty() && !knownArchitectureName(implied).empty()) {
            m_compared << "general.architecture";
            if (architecturesDiffer(stated, implied))
                add("general.architecture", "model_type", stated, implied);
        }
        std::vector<Setting> settings =
            keys.architecture() ? keys.architecture()->config.settings : std::vector<Setting>();
        for (const Setting& setting : copiedSettings) {
            if (std::ranges::count(settings, setting.key, &Setting::key) == 0)
                settings.push_back(setting);
        }
        const std::string prefix = std::string(m_gguf.metadata().string("general.architecture")) + '.';
        // GGUF has latent attention as one head of keys and values.
        const bool isLatent = m_gguf.metadata().find(prefix + "attention.kv_lora_rank") != nullptr;
        for (const Setting& setting : settings) {
            if (!isLatent ||
                !hasWord("attention.head_count_kv attention.key_length attention.value_length", setting.key))
                compareNumber(prefix, setting, m_folder.config->root());
        }
    }

    /// A key with a number for each layer counts if they are all the same.
    std::string numberOfKey(const std::string& prefix, std::string_view key) const {
        const Value* value = m_gguf.metadata().find(prefix + std::string(key));
        for (size_t index = 1; value && index < value->size(); ++index) {
            if (value->numberText(index) != value->numberText())
                return {};
        }
        // GGUF counts the layers that predict further tokens too.
        const uint64_t further = m_gguf.metadata().count(prefix + "nextn_predict_layers").value_or(0);
        if (const uint64_t layers = value ? value->count().value_or(0) : 0; key == "block_count" && layers > further)
            return std::to_string(layers - further);
        return value ? value->numberText() : std::string();
    }

    void compareNumber(const std::string& prefix, const Setting& setting, Json config) {
        const std::string text = numberOfKey(prefix, setting.key);
        const std::optional<double> inKey = parseNumber<double>(text);
        for (const std::string_view field : split(setting.fields, ' ')) {
            const Json value = textModelField(config, field);
            const std::optional<double> inConfig = value.number();
            if (!inKey || !inConfig)
                continue;
            const std::string key = prefix + std::string(setting.key);
            m_compared << displayText(key);
            const bool isNarrow = m_gguf.metadata().find(key)->itemType == ValueType::F32;
            if (isNarrow ? static_cast<float>(*inKey) != static_cast<float>(*inConfig) : *inKey != *inConfig)
                add(key, field, text, canonicalText(value));
            return;
        }
    }

    void add(std::string_view key, std::string_view field, const std::string& inKey, const std::string& inConfig) {
        m_list.add(m_isGgufOurs ? Difference{msg("%1 / %2", key, field), inKey, inConfig}
                                : Difference{msg("%1 / %2", field, key), inConfig, inKey});
    }

    const Model& m_gguf;
    const Model& m_folder;
    bool m_isGgufOurs;
    DifferenceList& m_list;
    QStringList m_compared;
};

bool holdsSettings(const QString& fileName) {
    return (fileName.endsWith("config.json") && fileName != "tokenizer_config.json") || fileName == "model_index.json";
}

void compareFolders(const Model& model, const Model& reference, DifferenceList& list) {
    std::set<QString> names;
    for (const Model* side : {&model, &reference}) {
        for (const Companion& file : side->companions) {
            if (holdsSettings(file.name))
                names.insert(file.name);
        }
    }
    const auto isAnything = [](std::string_view) { return true; };
    list.isCompared = false;
    for (const QString& name : names)
        list.isCompared |= compareJsonFiles(model, reference, name, isAnything, list);
    if (names.empty())
        list.notes << msg("Neither has a config.json.");
    if (model.format == reference.format) {
        compareKeys(model.metadata(), reference.metadata(), isAnything, list);
        list.isCompared |= list.count > 0;
    }
}

} // namespace

void compareSettings(const Model& model, const Model& reference, DifferenceList& list) {
    const bool isGguf = model.format == Format::Gguf;
    if (isGguf != (reference.format == Format::Gguf)) {
        SettingsAcrossFormats(isGguf ? model : reference, isGguf ? reference : model, isGguf, list).run();
    } else if (isGguf) {
        // How a model is split into files is no setting of it.
        const auto isSetting = [](std::string_view key) {
            return !key.starts_with("tokenizer.") && !key.starts_with("split.");
        };
        compareKeys(model.metadata(), reference.metadata(), isSetting, list);
    } else {
        compareFolders(model, reference, list);
    }
}

} // namespace ws
