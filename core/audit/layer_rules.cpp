#include "core/architectures/anatomy.h"
#include "core/audit/layer_runs.h"
#include "core/audit/lost_tensors.h"
#include "core/audit/promises.h"
#include "core/audit/rules.h"
#include "core/naming/paths.h"

#include <ranges>

namespace ws::rules {
namespace {

/// The weights without which no layer that has their neighbours works.
constexpr std::string_view coreRoles =
    "attn_q attn_k attn_v attn_qkv attn_output attn_out ffn_gate ffn_up ffn_down ffn_norm ffn_gate_inp ffn_gate_exps "
    "ffn_up_exps ffn_down_exps ffn_gate_up_exps";

/// A layer's tensors by what follows its number, with one expert standing for all.
using Signature = std::map<std::string, const Entry*>;

class LayerCheck {
public:
    LayerCheck(const Checkpoint& checkpoint, std::string_view stem, const LayerRun& run, Findings& findings)
        : m_checkpoint(checkpoint),
          m_stem(stem),
          m_findings(findings),
          m_isText(run.begin()->second.front().identity->tower == Tower::Text),
          m_isKnown(checkpoint.model->format == Format::Gguf ? checkpoint.facts.rules != nullptr
                                                             : anatomy::isBuiltAsListed(checkpoint.config())) {
        for (const auto& [layer, entries] : run) {
            // MTP layers that follow the others have modules of their own, and a layer that is gone is reported as
            // such.
            if ((m_isText && entries.front().identity->tower != Tower::Text) ||
                std::ranges::none_of(entries, &Entry::isMatrix))
                continue;
            for (const Entry& entry : entries) {
                if (counts(entry))
                    m_layers[layer].try_emplace(entry.identity->tail + '.' + entry.identity->suffix, &entry);
            }
        }
    }

    void checkWeights() {
        for (const auto& [names, layers] : kinds())
            checkAgainstFuller(names, layers);
        for (const auto& [layer, signature] : m_layers) {
            checkBlock(layer, signature,
                       m_isText ? "attn_q attn_k attn_v attn_output" : "attn_q attn_k attn_v attn_out");
        }
    }

    void checkShapes() {
        for (const auto& [names, layers] : kinds()) {
            for (const std::string& name : names)
                checkShapesAgree(name, layers);
        }
        for (const auto& [layer, signature] : m_layers)
            checkFeedForward(signature);
    }

private:
    /// A quantization adds tensors to the modules that it takes, which may be those of some layers only.
    bool counts(const Entry& entry) const {
        const bool addsBiases = m_checkpoint.quantConfig && m_checkpoint.quantConfig->method == Method::Gptq;
        const bool isAdded =
            m_checkpoint.quantConfig && (entry.name.contains("scale") || entry.name.contains("zero_point"));
        return !isExempt(entry.name) && !isAdded &&
               (entry.identity->suffix == "weight" || (entry.identity->suffix == "bias" && !addsBiases));
    }

    std::map<std::set<std::string>, std::vector<int>> kinds() const {
        std::map<std::set<std::string>, std::vector<int>> found;
        for (const auto& [layer, signature] : m_layers) {
            const auto names = signature | std::views::keys;
            found[{names.begin(), names.end()}].push_back(layer);
        }
        return found;
    }

    /// Each setting that gives a value for every layer, and perhaps for MTP layers after them.
    std::vector<std::vector<std::string>> settingsByLayer() const {
        static const QRegularExpression aboutLayers(
            "layer|pattern|block|ratio|head|intermediate|feed_forward|ffn|expert|att|window");
        const size_t count = m_layers.empty() ? 0 : static_cast<size_t>(m_layers.rbegin()->first) + 1;
        const auto fits = [&](std::string_view key, size_t length) {
            return length >= count && length <= count + (m_isText ? 3 : 0) &&
                   QString::fromUtf8(key).contains(aboutLayers);
        };
        std::vector<std::vector<std::string>> lists;
        const Json config = m_checkpoint.config();
        const Json text = anatomy::sectionAt(config, m_checkpoint.textSection());
        for (const Json section : m_isText ? std::vector{text} : config.children()) {
            for (const Json setting :
                 m_isText || section.key() != text.key() ? section.children() : std::vector<Json>()) {
                if (const std::vector<Json> items = setting.children();
                    setting.isArray() && fits(setting.key(), items.size()))
                    std::ranges::transform(items, std::back_inserter(lists.emplace_back()),
                                           [](Json item) { return std::string(item.raw()); });
            }
        }
        for (const auto& [key, value] : m_checkpoint.model->metadata().entries) {
            if (!value->isArray || !fits(key, value->size()) || key.starts_with("clip.") == m_isText)
                continue;
            lists.emplace_back();
            for (size_t index = 0; index < value->size(); ++index)
                lists.back().push_back(value->itemText(index).toStdString());
        }
        return lists;
    }

    /// Whether a setting makes the two groups layers of different kinds.
    bool areToldApart(const std::vector<int>& some, const std::vector<int>& others) const {
        return std::ranges::any_of(settingsByLayer(), [&](const std::vector<std::string>& values) {
            const auto valueOf = [&](int layer) { return values[static_cast<size_t>(layer)]; };
            return std::ranges::none_of(
                some, [&](int layer) { return std::ranges::count(others, valueOf(layer), valueOf) > 0; });
        });
    }

    bool isNeeded(const Entry& entry, int layer) const {
        Identity identity = *entry.identity;
        identity.layer = layer;
        return !isUnusedKeyOrValue(m_checkpoint, identity);
    }

    /// What a layer takes from the one before, the first cannot have.
    bool mayFirstLayerLack(std::string_view role) const {
        if (m_checkpoint.model->format == Format::Gguf)
            return m_isText && (role.starts_with("time_mix") ||
                                (m_checkpoint.facts.rules && m_checkpoint.facts.rules->structure.hasNoHead));
        const anatomy::Decoder* decoder = anatomy::decoderOf(m_checkpoint.textSetting("model_type").string());
        return m_isText && decoder && hasWord(decoder->traits, "lean_first_layer");
    }

    /// The most common kind of layer that has all these names and more.
    std::vector<int> layersFullerThan(const std::set<std::string>& names, const std::vector<int>& layers) const {
        std::vector<int> fuller;
        for (const auto& [theirNames, theirLayers] : kinds()) {
            if (theirNames.size() > names.size() && std::ranges::includes(theirNames, names) &&
                !areToldApart(layers, theirLayers) && theirLayers.size() > fuller.size())
                fuller = theirLayers;
        }
        return fuller;
    }

    /// Layers of another kind have other weights. Damaged ones only have fewer.
    void checkAgainstFuller(const std::set<std::string>& names, const std::vector<int>& layers) {
        const std::vector<int> fuller = layersFullerThan(names, layers);
        if (fuller.empty())
            return;
        // The first and the last layer may be special, and so may whatever several layers have in common.
        const bool isAlone = layers.size() == 1 && fuller.size() > 1;
        const bool isAtEnd = layers.front() == m_layers.begin()->first || layers.front() == m_layers.rbegin()->first;
        for (const auto& [name, entry] : m_layers.at(fuller.front())) {
            const std::string_view role = entry->identity->role;
            const bool isCore = hasWord(coreRoles, role) && entry->identity->suffix == "weight";
            const bool isUsual =
                !role.empty() && fuller.size() >= layers.size() && (!m_isText || (isAlone && (m_isKnown || !isAtEnd)));
            const bool isLean = layers == std::vector{0} && !isCore && mayFirstLayerLack(role);
            const bool isExpected = isCore || isUsual || (isAlone && !isNested(name));
            if (names.contains(name) || isLean || !isExpected)
                continue;
            // A model that we do not know may have layers share their keys and values by a setting of its own.
            const bool mayShare =
                !m_isKnown && m_isText && layers.size() > 1 && hasWord("attn_k attn_v attn_k_norm", role);
            for (const int layer : layers) {
                if (isNeeded(*entry, layer))
                    m_lacking[{name, !mayShare && (isCore || isUsual || !isAtEnd || (m_isKnown && m_isText))}]
                        .emplace_back(layer, entry);
            }
        }
        for (const auto& [lack, places] : std::exchange(m_lacking, {}))
            reportLacking(lack.second ? Fault : Warning, places);
    }

    /// The stages of a convolutional tower hold different numbers of blocks.
    bool isNested(std::string_view name) const { return !m_isText && cutAtNumber(name).number >= 0; }

    void reportLacking(Finding::Severity severity, const std::vector<std::pair<int, const Entry*>>& places) {
        const Entry& model = *places.front().second;
        const Identity& identity = *model.identity;
        std::vector<int> layers;
        std::ranges::copy(places | std::views::keys, std::back_inserter(layers));
        Finding& finding = m_findings.say(
            severity, "missing",
            msg("%1: the %2 %3, which the other layers have, is missing from layer %4.", familyTitle(identity.family),
                identity.suffix, identity.role.empty() ? identity.tail : identity.role, formatRanges(layers)),
            identity.family);
        for (const int layer : layers)
            finding.absent.push_back(std::string(m_stem) + '.' + std::to_string(layer) + '.' +
                                     std::string(cutAtNumber(model.name).rest));
        finding.layers = std::move(layers);
        m_reported.insert(finding.layers.begin(), finding.layers.end());
    }

    /// A layer that is the only one of its kind has no other to be held against.
    void checkBlock(int layer, const Signature& signature, std::string_view roles) {
        std::vector<std::string_view> lacking = split(roles, ' ');
        const Entry* member = nullptr;
        for (const Entry* entry : signature | std::views::values) {
            if (std::erase(lacking, entry->identity->role) > 0)
                member = entry;
        }
        const auto mayStandIn = [&](const Entry* entry) {
            return entry->isMatrix() && !hasWord(roles, entry->identity->role) &&
                   !entry->identity->role.starts_with("ffn_") &&
                   parentOf(entry->identity->tail) == parentOf(member->identity->tail);
        };
        if (lacking.size() != 1 || m_reported.contains(layer) ||
            std::ranges::any_of(signature | std::views::values, mayStandIn))
            return;
        Identity wanted = *member->identity;
        wanted.role = lacking.front();
        if (!isUnusedKeyOrValue(m_checkpoint, wanted))
            m_findings
                .say(m_isKnown ? Fault : Warning, "missing",
                     msg("%1: attention lacks the weight %2.", familyTitle(wanted.family), wanted.role), wanted.family)
                .layers.push_back(layer);
    }

    void reportShape(const Entry& entry, const QString& text) {
        const Family family = entry.identity->family;
        m_findings.say(Fault, "shape", msg("%1: %2", familyTitle(family), text), family)
            .tensors.push_back(entry.position);
    }

    void checkShapesAgree(const std::string& name, const std::vector<int>& layers) {
        std::map<Shape, std::vector<int>> byShape;
        for (const int layer : layers) {
            if (const Shape* shape = m_layers.at(layer).at(name)->shape())
                byShape[*shape].push_back(layer);
        }
        if (byShape.size() != 2)
            return;
        auto [odd, usual] = std::pair(byShape.begin(), std::next(byShape.begin()));
        if (odd->second.size() > 1)
            std::swap(odd, usual);
        const Entry& entry = *m_layers.at(odd->second.front()).at(name);
        // A whole module of another size is a layer of another kind, or one with fewer experts.
        const auto differsToo = [&](const auto& other) {
            const Shape* theirs = m_layers.at(usual->second.front()).at(other.first)->shape();
            return other.second->identity->tail != entry.identity->tail && theirs && other.second->shape() &&
                   *theirs != *other.second->shape();
        };
        if (odd->second.size() == 1 && usual->second.size() > 1 && !entry.identity->role.empty() &&
            elementCount(odd->first) > 0 && entry.identity->family != Family::Router &&
            std::ranges::none_of(m_layers.at(odd->second.front()), differsToo) &&
            !areToldApart(odd->second, usual->second))
            reportShape(entry, msg("a weight is %1, where the other layers have %2.", formatShape(odd->first),
                                   formatShape(usual->first)));
    }

    void checkFeedForward(const Signature& signature) {
        std::map<std::string_view, const Entry*> weights;
        for (const Entry* entry : signature | std::views::values) {
            if (entry->identity->suffix == "weight" && entry->shape() && entry->shape()->size() == 2 &&
                elementCount(*entry->shape()) > 0)
                weights[entry->identity->role] = entry;
        }
        if (!weights.contains("ffn_gate") || !weights.contains("ffn_up") || !weights.contains("ffn_down"))
            return;
        const std::array trio{weights["ffn_gate"], weights["ffn_up"], weights["ffn_down"]};
        const std::array shapes{*trio[0]->shape(), *trio[1]->shape(), mirrored(*trio[2]->shape())};
        for (size_t at = 0; at < trio.size(); ++at) {
            const Shape& others = shapes[(at + 1) % 3];
            if (others == shapes[(at + 2) % 3] && shapes[at] != others &&
                !m_findings.names("shape", trio[at]->position))
                reportShape(*trio[at], msg("a feed-forward weight does not fit the other two of its layer."));
        }
    }

    const Checkpoint& m_checkpoint;
    std::string_view m_stem;
    Findings& m_findings;
    bool m_isText;
    bool m_isKnown;
    std::map<int, Signature> m_layers;
    std::map<std::pair<std::string, bool>, std::vector<std::pair<int, const Entry*>>> m_lacking;
    std::set<int> m_reported;
};

/// The numbers of experts that a layer may have.
std::set<uint64_t> declaredExperts(const Checkpoint& checkpoint) {
    std::set<uint64_t> counts;
    const auto take = [&](Json setting) {
        for (const Json count : setting.isArray() ? setting.children() : std::vector{setting})
            counts.insert(count.count().value_or(0));
    };
    for (const char* key : {"num_experts", "num_local_experts", "n_routed_experts"})
        take(checkpoint.textSetting(key));
    if (checkpoint.quantConfig)
        take(checkpoint.quantConfig->settings["moe_sparsity_config"]["num_experts"]);
    take(checkpoint.textSetting("moe_sparsity_config")["num_experts"]);
    counts.erase(0);
    return counts;
}

void checkExperts(const Checkpoint& checkpoint, const LayerRun& run, Findings& findings) {
    const std::set<uint64_t> declared = declaredExperts(checkpoint);
    std::map<Family, std::vector<int>> incomplete;
    for (const auto& [layer, entries] : declared.empty() ? LayerRun() : run) {
        std::map<std::string_view, uint64_t> counts;
        bool hasRouter = false;
        bool hasExperts = false;
        for (const Entry& entry : entries) {
            const Identity& identity = *entry.identity;
            hasRouter = hasRouter || identity.role == "ffn_gate_inp";
            hasExperts =
                hasExperts || (entry.isMatrix() && identity.role != "ffn_gate_inp" &&
                               (entry.name.contains(".experts") ||
                                (entry.shape() && entry.shape()->size() == 3 && !entry.name.contains("conv")) ||
                                identity.role.ends_with("_exps") || identity.tail.contains("moe") ||
                                identity.tail.contains("switch_mlp")));
            if (identity.expert >= 0 && identity.suffix == "weight" && identity.role.ends_with("_exps"))
                ++counts[identity.tail];
        }
        const auto isShort = [&](const auto& count) {
            return count.second < *declared.rbegin() &&
                   (!declared.contains(count.second) || count.second != counts.begin()->second);
        };
        if ((hasRouter && !hasExperts) || std::ranges::any_of(counts, isShort))
            incomplete[entries.front().identity->tower == Tower::Mtp ? Family::Mtp : Family::LanguageModel].push_back(
                layer);
    }
    for (const auto& [family, layers] : incomplete) {
        findings
            .say(Fault, "missing",
                 msg("%1: layer %2 lacks some or all of the %3 experts that are declared.", familyTitle(family),
                     formatRanges(layers), *declared.rbegin()),
                 family)
            .layers = layers;
    }
}

} // namespace

void checkLayers(const Checkpoint& checkpoint, bool isOutlined, Findings& findings) {
    if (!checkpoint.isWholeModel() && !isProjectorFile(*checkpoint.model))
        return;
    const std::vector<Entry> entries = entriesOf(checkpoint);
    const bool isLanguageModel = textPromiseOf(checkpoint).layers > 0 || anatomy::isBuiltAsListed(checkpoint.config());
    for (const auto& [stem, run] : runsOf(entries)) {
        const Identity& first = *run.begin()->second.front().identity;
        if (first.family == Family::Other || first.tower == Tower::Projector ||
            (first.tower == Tower::Text && !isLanguageModel))
            continue;
        LayerCheck check(checkpoint, stem, run, findings);
        if (!isOutlined || first.tower != Tower::Text)
            check.checkWeights();
        check.checkShapes();
        if (!isOutsideDecoder(first.tower) && !findings.has("settings"))
            checkExperts(checkpoint, run, findings);
    }
}

} // namespace ws::rules
