#include "core/architectures/anatomy.h"
#include "core/architectures/settings.h"
#include "core/audit/layer_runs.h"
#include "core/audit/rules.h"
#include "core/tokenizer/vocabulary.h"

namespace ws::rules {
namespace {

enum class Side : uint8_t { Rows, Columns };

class SettingsCheck {
public:
    SettingsCheck(const Checkpoint& checkpoint, Findings& findings)
        : m_checkpoint(checkpoint), m_findings(findings), m_settings(*checkpoint.model) {
        for (const Entry& entry : entriesOf(checkpoint)) {
            const Identity& identity = *entry.identity;
            if (identity.tower == Tower::Text && identity.suffix == "weight" && entry.shape() &&
                !entry.shape()->empty())
                m_shapes[identity.role].insert(*entry.shape());
        }
    }

    bool run() {
        const bool isListed = m_checkpoint.model->format == Format::Gguf
                                  ? isForLlamaCpp(*m_checkpoint.model)
                                  : anatomy::isBuiltAsListed(m_checkpoint.config());
        const bool isOutlined = followsOutline(m_checkpoint);
        if (isListed || isOutlined)
            compare(
                "embedding_length",
                agreed({{"token_embd", Side::Columns}, {"attn_norm", Side::Columns}, {"output_norm", Side::Columns}}));
        if (isListed)
            checkLayerTypes();
        if (!isOutlined)
            return m_isSound;
        compare("feed_forward_length", agreed({{"ffn_up", Side::Rows}, {"ffn_down", Side::Columns}}));
        checkHeads();
        checkExperts();
        checkVocabularySize();
        return m_isSound;
    }

private:
    /// The length of these sides, if every such tensor has the same. Each role must be there.
    std::optional<uint64_t> agreed(std::initializer_list<std::pair<std::string_view, Side>> sides) {
        std::set<uint64_t> lengths;
        for (const auto& [role, side] : sides) {
            if (m_shapes[role].empty())
                return std::nullopt;
            for (const Shape& shape : m_shapes[role])
                lengths.insert(side == Side::Columns ? shape.back() : shape[shape.size() < 2 ? 0 : shape.size() - 2]);
        }
        return lengths.size() == 1 && *lengths.begin() > 0 ? std::optional(*lengths.begin()) : std::nullopt;
    }

    /// A setting that is left out has a default, which counts only where transformers wrote the config.
    std::optional<uint64_t> declared(std::string_view key) const {
        return m_checkpoint.config()["transformers_version"].exists() ? m_settings.count(key) : m_settings.stated(key);
    }

    void compare(std::string_view key, std::optional<uint64_t> measured) { compare(key, measured, declared(key)); }

    void compare(std::string_view key, std::optional<uint64_t> measured, std::optional<uint64_t> said) {
        const std::string place = m_settings.placeOf(key);
        if (!measured || !said || measured == said || place.empty())
            return;
        m_isSound = false;
        const char* text = m_settings.stated(key) ? "%1 is %2, but by the tensors it is %3."
                                                  : "%1 is not given and so counts as %2, but by the tensors it is %3.";
        m_findings.say(Fault, "settings", msg(text, place, *said, *measured)).mends = {
            {place, std::to_string(*measured)}};
    }

    void checkLayerTypes() {
        const size_t types = m_checkpoint.textSetting("layer_types").children().size();
        const auto layers = m_checkpoint.textSetting("num_hidden_layers").count();
        if (types > 0 && layers && types != *layers && !m_findings.has("settings") &&
            !m_findings.has("missing", Family::LanguageModel))
            m_findings.say(Fault, "settings",
                           msg("layer_types lists %1 layers, and the model has %2.", types, *layers));
    }

    /// The shapes give only products, so one of the three numbers must be trusted.
    void checkHeads() {
        const auto queries = agreed({{"attn_q", Side::Rows}, {"attn_output", Side::Columns}});
        const auto keys = agreed({{"attn_k", Side::Rows}, {"attn_v", Side::Rows}});
        const uint64_t heads = declared("attention.head_count").value_or(0);
        if (!queries || !keys || heads == 0 || !m_isSound)
            return;
        const uint64_t keyHeads = m_settings.count("attention.head_count_kv").value_or(heads);
        const auto statedLength = m_settings.count("attention.key_length");
        const uint64_t length = statedLength.value_or(m_checkpoint.facts.width / heads);
        if (length == 0 || keyHeads == 0)
            return;
        if (*queries == heads * length && *keys % length == 0 && statedLength)
            compare("attention.head_count_kv", *keys / length, keyHeads);
        else if (*queries == heads * length && *keys % length == 0)
            compareDoubtfully(*keys / length, keyHeads);
        else if (statedLength && *keys == keyHeads * length && *queries % length == 0)
            compare("attention.head_count", *queries / length);
    }

    /// Without the length of a head, the number of heads may be the wrong one instead. The rotary length can tell.
    void compareDoubtfully(uint64_t measured, uint64_t said) {
        const uint64_t heads = declared("attention.head_count").value_or(1);
        if (m_settings.stated("rope.dimension_count") == m_checkpoint.facts.width / heads)
            compare("attention.head_count_kv", measured, said);
    }

    void checkExperts() {
        std::set<uint64_t> counts;
        std::map<int, uint64_t> numbered;
        for (const Identity& identity : m_checkpoint.identities) {
            if (identity.tower == Tower::Text && identity.expert >= 0 && identity.role == "ffn_down_exps" &&
                identity.suffix == "weight")
                ++numbered[identity.layer];
        }
        std::ranges::copy(numbered | std::views::values, std::inserter(counts, counts.end()));
        for (const Shape& shape : m_shapes["ffn_down_exps"]) {
            if (shape.size() == 3)
                counts.insert(shape.front());
        }
        const auto routed = agreed({{"ffn_gate_inp", Side::Rows}});
        const bool isPruned =
            m_checkpoint.quantConfig && m_checkpoint.quantConfig->settings["moe_sparsity_config"].exists();
        if (routed && counts == std::set{*routed} && !isPruned)
            compare("expert_count", routed);
    }

    /// llama.cpp counts the tokens, and ignores the key.
    void checkVocabularySize() {
        const auto rows = m_shapes["output"].empty() ? agreed({{"token_embd", Side::Rows}})
                                                     : agreed({{"token_embd", Side::Rows}, {"output", Side::Rows}});
        const ValuePtr tokens = vocabularyOf(*m_checkpoint.model);
        if (m_checkpoint.model->format != Format::Gguf && m_checkpoint.facts.width > 0 && rows &&
            (!tokens || tokens->size() <= *rows))
            compare("vocab_size", rows);
    }

    const Checkpoint& m_checkpoint;
    Findings& m_findings;
    ModelSettings m_settings;
    std::map<std::string_view, std::set<Shape>> m_shapes; ///< of the language model's weights, by role
    bool m_isSound = true;
};

} // namespace

bool checkSettings(const Checkpoint& checkpoint, Findings& findings) {
    return !checkpoint.isWholeModel() || SettingsCheck(checkpoint, findings).run();
}

} // namespace ws::rules
