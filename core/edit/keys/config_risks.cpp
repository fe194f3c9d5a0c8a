#include "core/edit/keys/config_risks.h"

#include "core/architectures/outline.h"
#include "core/architectures/part_outline.h"
#include "core/architectures/settings.h"
#include "core/base/json_path.h"
#include "core/edit/keys/config_edits.h"
#include "core/naming/tying.h"
#include "core/tokenizer/vocabulary.h"

namespace ws {
namespace {

constexpr std::string_view layerSettings = "num_hidden_layers n_layer num_layers depth encoder_layers decoder_layers";
constexpr std::string_view widthSettings = "hidden_size d_model n_embd embed_dim";
constexpr std::string_view otherSizingSettings =
    "vocab_size intermediate_size n_inner d_ff ffn_dim moe_intermediate_size shared_expert_intermediate_size "
    "num_attention_heads n_head num_heads num_key_value_heads head_dim num_experts num_local_experts n_routed_experts "
    "n_shared_experts kv_lora_rank q_lora_rank v_head_dim qk_nope_head_dim qk_rope_head_dim patch_size n_positions "
    "attention_bias mlp_bias";

/// A setting that an edit added, changed or removed. A section that comes or goes counts as one.
struct SettingChange {
    QString file;
    std::string path;
    std::string_view key;
    Json old;
    Json value;

    bool isGone() const { return value.kind() <= Json::Kind::Null; }
    bool wasStated() const { return old.kind() > Json::Kind::Null; }

    /// Whether it is about the language model, and not about a tower.
    bool isOfText() const { return path == key || path == pathOfMember("text_config", key); }
};

void collectChanges(const SettingChange& section, std::vector<SettingChange>& changes) {
    std::map<std::string_view, std::pair<Json, Json>> members;
    for (const Json member : section.old.children())
        members[member.key()].first = member;
    for (const Json member : section.value.children())
        members[member.key()].second = member;
    for (const auto& [key, sides] : members) {
        if (sides.first.raw() == sides.second.raw())
            continue;
        const SettingChange change{section.file, pathOfMember(section.path, key), key, sides.first, sides.second};
        if (change.old.isObject() && change.value.isObject())
            collectChanges(change, changes);
        else
            changes.push_back(change);
    }
}

/// Whether the tensors are those that the settings imply. Unknown for an architecture without an outline.
Answer fitsOutline(const Model& model) {
    const auto expected = attempt([&] { return expectedTensors(model, Format::Safetensors); });
    if (!expected || !*expected)
        return expected ? Answer::Unknown : Answer::No;
    const ModelFacts facts = factsOf(model);
    const auto placeOf = [&](std::string_view name) {
        const Identity identity = identify(name, facts);
        return std::tuple(identity.tower, identity.layer, identity.expert, identity.role, identity.suffix);
    };
    std::map<decltype(placeOf({})), const Shape*> shapes;
    for (const TensorPtr& tensor : model.tensors)
        shapes[placeOf(tensor->name)] = &tensor->data.shape;
    const bool fits = std::ranges::all_of(**expected, [&](const ExpectedTensor& tensor) {
        const auto found = shapes.find(placeOf(tensor.name));
        return found == shapes.end() ? tensor.isOptional : *found->second == tensor.shape;
    });
    return fits ? Answer::Yes : Answer::No;
}

/// What the tensors of the language model show. 0 is "not shown".
struct TextMeasures {
    uint64_t layers = 0;
    uint64_t width = 0;
    uint64_t tokens = 0;
    bool hasLearnedPositions = false;

    explicit TextMeasures(const Model& model) {
        // The stated count would turn the layers beyond it into MTP.
        ModelFacts facts = factsOf(model);
        facts.textLayers = 0;
        const std::vector<Identity> identities = identifyAll(model, facts);
        std::set<std::string_view> stacks;
        for (const Identity& identity : identities) {
            if (identity.tower != Tower::Text)
                continue;
            if (identity.role == "position_embd" || identity.tail.ends_with(".position_embeddings"))
                hasLearnedPositions = true;
            if (identity.layer >= 0) {
                layers = std::max(layers, static_cast<uint64_t>(identity.layer) + 1);
                stacks.insert(identity.stack);
            }
        }
        if (stacks.size() > 1)
            layers = 0;
        const std::optional<size_t> embeddings = tyingOf(model, identities).servingEmbeddings();
        if (const Tensor* tensor = embeddings ? model.tensors[*embeddings].get() : nullptr;
            tensor && tensor->data.shape.size() == 2 && tensor->whyOpaque.isEmpty()) {
            tokens = tensor->data.shape.front();
            width = tensor->data.shape.back();
        }
    }

    uint64_t of(std::string_view key) const {
        return hasWord(layerSettings, key)   ? layers
               : hasWord(widthSettings, key) ? width
               : key == "vocab_size"         ? tokens
                                             : 0;
    }
};

/// Each rule says what is wrong with a change, or nothing.
class SettingJudge {
public:
    SettingJudge(const Model& before, const Model& after) : m_before(before), m_after(after), m_measures(after) {}

    /// The first thing that is wrong with it.
    QString riskOf(const SettingChange& change) const {
        using Rule = std::pair<std::string_view, QString (SettingJudge::*)(const SettingChange&) const>;
        static constexpr auto rules = std::to_array<Rule>({
            {"config.json generation_config.json", &SettingJudge::kindRisk},
            {"config.json generation_config.json", &SettingJudge::tokenIdRisk},
            {"config.json", &SettingJudge::classRisk},
            {"config.json", &SettingJudge::sizeRisk},
            {"config.json", &SettingJudge::headRisk},
            {"config.json", &SettingJudge::positionRisk},
            {"tokenizer_config.json special_tokens_map.json", &SettingJudge::tokenTextRisk},
        });
        for (const auto& [files, rule] : rules) {
            if (QString risk = hasWord(files, change.file.toStdString()) ? (this->*rule)(change) : QString();
                !risk.isEmpty())
                return risk;
        }
        return {};
    }

private:
    QString kindRisk(const SettingChange& change) const {
        static constexpr std::array names{"", "", "true or false", "a number", "a string", "a list", "an object"};
        // A number may become a list: of ids, or with one item for each layer.
        const auto kindOf = [](Json value) { return value.isArray() ? Json::Kind::Number : value.kind(); };
        if (!change.wasStated() || change.isGone() || kindOf(change.old) == kindOf(change.value))
            return {};
        return msg("%1 was %2, and is now %3. transformers may refuse or misread that.", change.path,
                   msg(names[static_cast<size_t>(change.old.kind())]),
                   msg(names[static_cast<size_t>(change.value.kind())]));
    }

    QString tokenIdRisk(const SettingChange& change) const {
        if (!change.isOfText() || !(change.key.ends_with("_token_id") || change.key.ends_with("_token_index")))
            return {};
        const Json config = m_after.config ? m_after.config->root() : Json();
        const uint64_t tokens = std::max(m_measures.tokens, textModelField(config, "vocab_size").count().value_or(0));
        for (const Json id : change.value.isArray() ? change.value.children() : std::vector{change.value}) {
            if (tokens > 0 && id.count().value_or(0) >= tokens)
                return msg("%1 in %2 is %3, outside the vocabulary of %4 tokens. The model can neither read nor write "
                           "that token.",
                           change.path, change.file, id.raw(), tokens);
        }
        return {};
    }

    QString classRisk(const SettingChange& change) const {
        if (change.isGone() && change.old.isObject() && hasWord("text_config vision_config audio_config", change.key))
            return msg("Without %1, transformers builds that part of the model from its defaults, or not at all.",
                       change.path);
        if (!change.wasStated() || !hasWord("model_type architectures", change.key))
            return {};
        return msg(change.isGone() ? "Loaders choose the model's code by %1, and may refuse the model without it."
                                   : "Loaders choose the model's code by %1. With another they look for other "
                                     "settings and tensors.",
                   change.path);
    }

    bool sizesTensors(const SettingChange& change) const {
        if (change.key == "max_position_embeddings")
            return change.isOfText() && m_measures.hasLearnedPositions;
        if (anatomy::sizesParts(m_before.config->root()["model_type"].string(), change.path))
            return true;
        return std::ranges::any_of(std::array{layerSettings, widthSettings, otherSizingSettings},
                                   [&](std::string_view keys) { return hasWord(keys, change.key); });
    }

    QString sizeRisk(const SettingChange& change) const {
        if (!m_before.config || !sizesTensors(change) || (change.isGone() && !change.wasStated()))
            return {};
        if (change.isGone())
            return msg("%1 says how large the tensors are. Without it transformers takes a default, which may not fit.",
                       change.path);
        if (const uint64_t actual = change.isOfText() ? m_measures.of(change.key) : 0; actual > 0) {
            // Some models keep the layers that predict further tokens behind the others.
            const Json mtpLayers = textModelField(m_after.config->root(), "num_nextn_predict_layers");
            const uint64_t spare = hasWord(layerSettings, change.key) ? mtpLayers.count().value_or(0) : 0;
            if (change.value.count() == actual || change.value.count() == actual - spare)
                return {};
            // Otherwise the setting may mean something else in this architecture.
            if (change.old.count() == actual)
                return msg("%1 is %2, but by the tensors it is %3. transformers refuses that, or builds another model.",
                           change.path, change.value.raw(), std::to_string(actual));
        }
        // Shapes that fitted before can fit again with other heads, and compute nonsense.
        if (change.isOfText() && fitsOutline(m_after) == Answer::Yes && fitsOutline(m_before) == Answer::No)
            return {};
        return msg("%1 says how large the tensors are. Unless they fit %2, transformers refuses the model or computes "
                   "nonsense.",
                   change.path, change.value.raw());
    }

    QString headRisk(const SettingChange& change) const {
        if (change.key != "tie_word_embeddings" || !tyingOf(m_after).lacksHead() || tyingOf(m_before).lacksHead())
            return {};
        return msg(
            "The head is no longer tied to the embeddings, and none is stored. transformers fills it with noise.");
    }

    QString positionRisk(const SettingChange& change) const {
        if (change.key != "pad_token_id" || !change.isOfText() || !change.wasStated() ||
            !m_measures.hasLearnedPositions)
            return {};
        return msg("This model has learned positions. Some such models, as RoBERTa does, count them from %1, and "
                   "compute nonsense with another.",
                   change.path);
    }

    QString tokenTextRisk(const SettingChange& change) const {
        const Json text = change.value.isObject() ? change.value["content"] : change.value;
        if (!text.isString() || !(change.path.ends_with("_token") || change.path.ends_with("_token.content")))
            return {};
        if (!m_tokens)
            m_tokens = vocabularyOf(m_after);
        if (!m_tokens || idOfToken(*m_tokens, text.string()))
            return {};
        return msg("\"%1\" is not in the vocabulary. transformers adds it as a new token, which the model has never "
                   "seen.",
                   text.string());
    }

    const Model& m_before;
    const Model& m_after;
    TextMeasures m_measures;
    mutable ValuePtr m_tokens; ///< read when first needed
};

} // namespace

QStringList configRisks(const Model& before, const Model& after) {
    std::vector<JsonPtr> documents;
    const auto rootOf = [&](const Model& model, const QString& file) {
        documents.push_back(attempt([&] { return configFileOf(model, file); }).value_or(nullptr));
        return documents.back() ? documents.back()->root() : Json();
    };
    std::vector<SettingChange> changes;
    for (const QString& file : usualConfigFiles()) {
        const Companion* old = before.findCompanion(file);
        const Companion* now = after.findCompanion(file);
        if (now && now->edited && (!old || old->edited != now->edited))
            collectChanges({.file = file, .old = rootOf(before, file), .value = rootOf(after, file)}, changes);
    }
    // A packing writes this section anew, and owes the old one nothing.
    if (after.pendingOperation == "quantize")
        std::erase_if(changes, [](const SettingChange& change) { return change.path.contains("quantization_config"); });
    if (changes.empty())
        return {};
    const SettingJudge judge(before, after);
    QStringList risks;
    for (const SettingChange& change : changes)
        risks << judge.riskOf(change);
    risks.removeDuplicates();
    risks.removeAll(QString());
    return risks;
}

} // namespace ws
