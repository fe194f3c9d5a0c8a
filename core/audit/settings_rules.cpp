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
    SettingsCheck(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings)
        : m_checkpoint(checkpoint), m_reference(reference), m_findings(findings), m_settings(*checkpoint.model) {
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
        if (isListed && m_checkpoint.config()["transformers_version"].exists()) {
            checkBiases("attention_bias", "attn_q attn_qkv attn_q_a attn_kv_a_mqa");
            checkBiases("mlp_bias", "ffn_up ffn_gate ffn_down");
            if (!isOutlined)
                checkVocabularySize(false);
        }
        if (!isOutlined)
            return m_isSound;
        compare("feed_forward_length", agreed({{"ffn_up", Side::Rows}, {"ffn_down", Side::Columns}}));
        checkHeads();
        checkRotaryLength();
        checkExperts();
        checkVocabularySize(true);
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
        if (measured && said && measured != said && !place.empty())
            report(place, *measured, *said, m_settings.stated(key).has_value());
    }

    void report(const std::string& place, uint64_t measured, uint64_t said, bool isStated) {
        m_isSound = false;
        const char* text = isStated ? "%1 is %2, but by the tensors it is %3."
                                    : "%1 is not given and so counts as %2, but by the tensors it is %3.";
        m_findings.say(Fault, "settings", msg(text, place, said, measured)).mends = {{place, std::to_string(measured)}};
    }

    void checkLayerTypes() {
        checkLinearLayers();
        const size_t types = m_checkpoint.textSetting("layer_types").children().size();
        const auto layers = m_checkpoint.textSetting("num_hidden_layers").count();
        if (types > 0 && layers && types != *layers && !m_findings.has("settings") &&
            !m_findings.has("missing", Family::LanguageModel))
            m_findings.say(Fault, "settings",
                           msg("layer_types lists %1 layers, and the model has %2.", types, *layers));
    }

    void checkLinearLayers() {
        std::map<int, bool> isLinear;
        for (const Identity& identity : m_checkpoint.identities) {
            if (identity.tower == Tower::Text && identity.layer >= 0)
                isLinear[identity.layer] |= identity.tail.starts_with("linear_attn.");
        }
        const std::vector<Json> types = m_checkpoint.textSetting("layer_types").children();
        std::vector<int> wrong;
        for (const auto& [layer, isStoredLinear] : isLinear) {
            if (layer < std::ssize(types) &&
                isStoredLinear != (types[static_cast<size_t>(layer)].string() == "linear_attention"))
                wrong.push_back(layer);
        }
        if (!wrong.empty() && std::ranges::any_of(isLinear | std::views::values, std::identity()))
            m_findings.say(
                Fault, "settings",
                msg("layer_types gives another kind of attention than is stored in layer %1.", formatRanges(wrong)));
    }

    void checkBiases(std::string_view key, std::string_view roles) {
        const anatomy::Decoder* decoder = anatomy::decoderOf(m_checkpoint.textSetting("model_type").string());
        const std::optional<bool> isSaid = m_checkpoint.textSetting(key).boolean();
        const auto has = [&](std::string_view suffix) {
            return std::ranges::any_of(m_checkpoint.identities, [&](const Identity& identity) {
                return identity.tower == Tower::Text && identity.suffix == suffix && hasWord(roles, identity.role);
            });
        };
        if (!decoder || !hasWord(decoder->traits, key) || !isSaid || !has("weight") || *isSaid == has("bias"))
            return;
        const std::string place = m_checkpoint.pathOfTextSetting(key);
        if (*isSaid) {
            const bool isSure = m_reference && m_reference->reference->textSetting(key).boolean() == false;
            m_findings.say(Fault, "settings", msg("%1 is true, but no such biases are stored.", place)).mends = {
                {place, "false", !isSure}};
        } else if (!m_checkpoint.quantConfig) { // some quantizers store biases of zeros
            m_findings
                .say(Fault, "settings", msg("%1 is false, so transformers drops the biases that are stored.", place))
                .mends = {{place, "true"}};
        }
    }

    /// llama.cpp holds only this architecture to it. Unless the length of a head is given, the counts of heads may be
    /// what is wrong.
    void checkRotaryLength() {
        const uint64_t heads = m_settings.stated("attention.head_count").value_or(0);
        const auto rotary = m_settings.stated("rope.dimension_count");
        if (!isForLlamaCpp(*m_checkpoint.model) || m_settings.architectureName() != "llama" || heads == 0 ||
            !m_isSound || !rotary)
            return;
        const auto stated = m_settings.stated("attention.key_length");
        const uint64_t length = stated.value_or(m_checkpoint.facts.width / heads);
        const ModelFacts theirs = m_reference ? m_reference->reference->facts : ModelFacts();
        if (stated || theirs.heads == heads || length == *rotary) {
            compare("rope.dimension_count", length);
        } else if (theirs.heads * *rotary == m_checkpoint.facts.width) {
            compare("attention.head_count", theirs.heads);
            compare("attention.head_count_kv", theirs.keyValueHeads > 0 ? theirs.keyValueHeads : theirs.heads);
        } else {
            m_findings.say(Fault, "settings",
                           msg("llama.cpp needs %1 to be the length of a head, which by %2 is %3. A reference can tell "
                               "which is wrong.",
                               m_settings.placeOf("rope.dimension_count"), m_settings.placeOf("attention.head_count"),
                               length));
        }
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
        else if (!statedLength && *queries == m_checkpoint.facts.width && declaresKeyHeads())
            compareBothHeadCounts(*keys, heads, keyHeads);
        else if (statedLength && *keys == keyHeads * length && *queries % length == 0)
            compare("attention.head_count", *queries / length);
        else if (statedLength && m_reference)
            takeHeadsFromReference(*queries, *keys);
    }

    /// A hand-made config that leaves the count out does not mean its default.
    bool declaresKeyHeads() const {
        return m_settings.stated("attention.head_count_kv") || isForLlamaCpp(*m_checkpoint.model) ||
               m_checkpoint.config()["transformers_version"].exists();
    }

    /// Either the length of a head is wrong or both counts are, which only a reference that fits can tell.
    void takeHeadsFromReference(uint64_t queries, uint64_t keys) {
        const ModelSettings theirs(*m_reference->reference->model);
        const uint64_t length = theirs.count("attention.key_length").value_or(0);
        if (length * theirs.count("attention.head_count").value_or(0) != queries ||
            length * theirs.count("attention.head_count_kv").value_or(0) != keys)
            return;
        for (const char* key : {"attention.key_length", "attention.head_count", "attention.head_count_kv"})
            compare(key, theirs.count(key));
    }

    /// Without the length of a head, the shapes show only the ratio of the two counts, and either may be wrong.
    void compareBothHeadCounts(uint64_t keys, uint64_t heads, uint64_t keyHeads) {
        const uint64_t width = m_checkpoint.facts.width;
        const auto rotary = m_settings.stated("rope.dimension_count");
        const auto isPossible = [&](uint64_t all, uint64_t shared) {
            return all > 0 && shared > 0 && width % all == 0 && all % shared == 0 && width / all * shared == keys &&
                   width / all % 2 == 0;
        };
        const auto isBorneOut = [&](uint64_t all) {
            return rotary == width / all ||
                   (m_reference && ModelSettings(*m_reference->reference->model).stated("attention.head_count") == all);
        };
        const uint64_t otherKeyHeads = keys * heads / width;
        const uint64_t otherHeads = keyHeads * width / keys;
        const bool mayKeepHeads = isPossible(heads, otherKeyHeads);
        const bool mayKeepKeyHeads = isPossible(otherHeads, keyHeads);
        if (mayKeepHeads && (!mayKeepKeyHeads || isBorneOut(heads))) {
            compare("attention.head_count_kv", otherKeyHeads, keyHeads);
        } else if (mayKeepKeyHeads && (!mayKeepHeads || isBorneOut(otherHeads))) {
            compare("attention.head_count", otherHeads, heads);
        } else if (mayKeepHeads && otherKeyHeads != keyHeads) {
            m_isSound = false;
            m_findings.say(Fault, "settings",
                           msg("By the tensors, either %1 is %2 or %3 is %4. A reference can tell which.",
                               m_settings.placeOf("attention.head_count_kv"), otherKeyHeads,
                               m_settings.placeOf("attention.head_count"), otherHeads));
        }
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
    void checkVocabularySize(bool isOutlined) {
        const auto rows = m_shapes["output"].empty() ? agreed({{"token_embd", Side::Rows}})
                                                     : agreed({{"token_embd", Side::Rows}, {"output", Side::Rows}});
        const ValuePtr tokens = vocabularyOf(*m_checkpoint.model);
        if (m_checkpoint.model->format == Format::Gguf || m_checkpoint.facts.width == 0 || !rows ||
            (tokens && tokens->size() > *rows))
            return;
        if (isOutlined)
            compare("vocab_size", rows);
        else if (const auto said = m_checkpoint.textSetting("vocab_size").count();
                 said && said != rows && !m_checkpoint.hasOtherVocabularyOf(*rows))
            report(m_checkpoint.pathOfTextSetting("vocab_size"), *rows, *said, true);
    }

    const Checkpoint& m_checkpoint;
    const ReferenceCheck* m_reference;
    Findings& m_findings;
    ModelSettings m_settings;
    std::map<std::string_view, std::set<Shape>> m_shapes; ///< of the language model's weights, by role
    bool m_isSound = true;
};

} // namespace

bool checkSettings(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings) {
    return !checkpoint.isWholeModel() || SettingsCheck(checkpoint, reference, findings).run();
}

} // namespace ws::rules
