#include "core/architectures/outline.h"
#include "core/architectures/settings.h"
#include "core/audit/layer_runs.h"
#include "core/audit/rules.h"
#include "core/naming/paths.h"
#include "core/naming/tower_map.h"

namespace ws::rules {
namespace {

/// The same for a tensor of the outline and for the stored one, under whatever prefix.
std::string slotOf(const Identity& identity) {
    const bool goesByRole = !identity.role.empty() && (identity.layer < 0 || identity.role == "ffn_gate_inp");
    return std::to_string(identity.layer) + ' ' + std::to_string(identity.expert) + ' ' +
           (goesByRole ? identity.role : identity.tail) + '.' + identity.suffix;
}

class OutlineCheck {
public:
    OutlineCheck(const Checkpoint& checkpoint, const std::vector<ExpectedTensor>& expected)
        : m_checkpoint(checkpoint),
          m_isGguf(checkpoint.model->format == Format::Gguf),
          m_entries(entriesOf(checkpoint)) {
        for (const Entry& entry : m_entries) {
            if (entry.identity->tower != Tower::Text)
                continue;
            m_stored.try_emplace(slotOf(*entry.identity), &entry);
            if (entry.isMatrix())
                m_layers.insert(entry.identity->layer);
            if (entry.identity->expert < 0 && entry.shape() && entry.shape()->size() == 3)
                m_layersWithStacks.insert(entry.identity->layer);
            else if (entry.isMatrix() && entry.identity->tail.contains("experts.") && entry.identity->suffix != "bias")
                m_layersWithLooseExperts.insert(entry.identity->layer);
        }
        ModelFacts plain = checkpoint.facts;
        plain.towers = nullptr;
        for (const ExpectedTensor& tensor : expected)
            match(tensor, identify(tensor.name, plain));
    }

    bool hasMisshapen() const { return !m_misshapen.empty(); }

    void reportLacking(Findings& findings) const {
        for (const auto& [name, identity] : m_lacking) {
            if (hasWord("output_norm token_embd", identity.role) && findings.has("missing", identity.family))
                continue;
            Finding& finding = findings.say(Fault, "missing",
                                            msg("%1: tensors that %2 needs are missing.", familyTitle(identity.family),
                                                m_checkpoint.facts.architecture),
                                            identity.family);
            finding.absent.push_back(storedNameOf(name, identity));
            if (identity.layer >= 0 && std::ranges::count(finding.layers, identity.layer) == 0)
                finding.layers.insert(std::ranges::upper_bound(finding.layers, identity.layer), identity.layer);
        }
    }

    void reportShapes(Findings& findings) const {
        for (const auto& [entry, shape] : m_misshapen) {
            const Family family = entry->identity->family;
            Finding& finding =
                findings.say(Fault, "shape", msg("%1: shapes do not fit the settings.", familyTitle(family)), family);
            if (finding.tensors.empty())
                finding.message +=
                    ' ' + msg("%1 is %2 instead of %3.", entry->name, formatShape(*entry->shape()), formatShape(shape));
            finding.tensors.push_back(entry->position);
        }
    }

private:
    void match(const ExpectedTensor& tensor, const Identity& identity) {
        const auto stored = m_stored.find(slotOf(identity));
        if (stored != m_stored.end())
            return compareShapes(*stored->second, tensor.shape);
        // Other rules tell of whole layers and experts. A tied model may store its embeddings as its head.
        const bool isLeftToOthers =
            (identity.layer >= 0 && !m_layers.contains(identity.layer)) ||
            (identity.isTokenEmbeddings() && !m_isGguf && m_checkpoint.tying.servingEmbeddings()) ||
            (identity.expert >= 0 && (identity.expert > 0 || m_layersWithStacks.contains(identity.layer)));
        if (!tensor.isOptional && !isLeftToOthers && !isStoredOtherwise(identity))
            m_lacking.emplace_back(tensor.name, identity);
    }

    /// A quantization that we cannot read keeps a weight as tensors of its own inside the module, and llama.cpp takes
    /// some weights joined or apart.
    bool isStoredOtherwise(Identity identity) const {
        if (m_isGguf) {
            using Others = std::pair<std::string_view, const char*>;
            constexpr auto alternatives = std::to_array<Others>({{"attn_q attn_k attn_v", "attn_qkv"},
                                                                 {"attn_qkv", "attn_q"},
                                                                 {"attn_qkv attn_gate", "attn_qkv_gate"},
                                                                 {"ssm_alpha ssm_beta", "ssm_beta_alpha"},
                                                                 {"ffn_gate_exps ffn_up_exps", "ffn_gate_up_exps"},
                                                                 {"ffn_gate_up_exps", "ffn_gate_exps"}});
            return std::ranges::any_of(alternatives, [&, role = identity.role](const Others& each) {
                identity.role = identity.tail = each.second;
                return hasWord(each.first, role) && m_stored.contains(slotOf(identity));
            });
        }
        // Quantizers take stacked experts apart.
        if (identity.role.ends_with("_exps") && identity.expert < 0 &&
            m_layersWithLooseExperts.contains(identity.layer))
            return true;
        if (identity.suffix != "weight" || !m_checkpoint.quantConfig)
            return false;
        identity.suffix.clear();
        const std::string module = slotOf(identity);
        for (auto inner = m_stored.lower_bound(module); inner != m_stored.end() && inner->first.starts_with(module);
             ++inner) {
            if (inner->second->isMatrix() && inner->second->identity->suffix == "weight")
                return true;
        }
        return false;
    }

    void compareShapes(const Entry& entry, Shape wanted) {
        const Identity& identity = *entry.identity;
        if (!entry.shape() || elementCount(*entry.shape()) == 0)
            return;
        Shape shape = *entry.shape();
        const Value* tokens = m_checkpoint.model->metadata().find("tokenizer.ggml.tokens");
        if (m_isGguf && tokens && (identity.isHead() || identity.isTokenEmbeddings()))
            wanted.front() = tokens->size();
        const bool isPruned =
            m_checkpoint.quantConfig && m_checkpoint.quantConfig->settings["moe_sparsity_config"].exists();
        if (isPruned && identity.role == "ffn_gate_inp" && !shape.empty())
            wanted.front() = shape.front();
        // To ggml every tensor has four dimensions.
        for (Shape* each : {&shape, &wanted}) {
            while (m_isGguf && each->size() > 1 && each->front() == 1)
                each->erase(each->begin());
        }
        // MLX transposes what transformers keeps as a Conv1D.
        if (shape != wanted && !(m_checkpoint.facts.isMlx && shape == mirrored(wanted)))
            m_misshapen.emplace_back(&entry, wanted);
    }

    std::string storedNameOf(const std::string& name, const Identity& identity) const {
        if (!m_checkpoint.facts.towers || m_checkpoint.facts.towers->textLayers().empty() || identity.isHead())
            return name;
        const std::string_view layers = m_checkpoint.facts.towers->textLayers();
        return identity.layer >= 0 ? movedPath(name, cutAtNumber(name).stem, layers)
                                   : movedPath(name, parentOf(parentOf(name)), parentOf(layers));
    }

    const Checkpoint& m_checkpoint;
    bool m_isGguf;
    std::vector<Entry> m_entries;
    std::map<std::string, const Entry*> m_stored;
    std::set<int> m_layers; ///< those that have a matrix
    std::set<int> m_layersWithStacks;
    std::set<int> m_layersWithLooseExperts;
    std::vector<std::pair<std::string, Identity>> m_lacking;
    std::vector<std::pair<const Entry*, Shape>> m_misshapen;
};

/// Whether a config that somebody made by hand, for a test or for a program of their own, leaves out any of these
/// settings. Their defaults are then not meant.
bool leavesOutByHand(const Checkpoint& checkpoint, std::string_view keys) {
    const ModelSettings settings(*checkpoint.model);
    const auto isDefaulted = [&](std::string_view key) { return settings.count(key) != settings.stated(key); };
    return !checkpoint.config()["transformers_version"].exists() && std::ranges::any_of(split(keys, ' '), isDefaulted);
}

/// Whether the settings are those of a real model.
bool isFullyDescribed(const Checkpoint& checkpoint) {
    constexpr std::string_view sizes =
        "block_count embedding_length feed_forward_length expert_feed_forward_length "
        "expert_count attention.head_count attention.head_count_kv attention.key_length vocab_size";
    return checkpoint.model->format == Format::Gguf ? isForLlamaCpp(*checkpoint.model)
                                                    : !leavesOutByHand(checkpoint, sizes);
}

} // namespace

bool checkOutline(const Checkpoint& checkpoint, bool withShapes, Findings& findings) {
    if (!followsOutline(checkpoint) || checkpoint.model->tensors.empty() || !checkpoint.model->isComplete())
        return false;
    // These say which modules a layer has at all.
    if (leavesOutByHand(checkpoint,
                        "ssm.time_step_rank attention.kv_lora_rank attention.shared_kv_layers shortconv.l_cache"))
        return false;
    const auto expected = attempt([&] { return *expectedTensors(*checkpoint.model, checkpoint.model->format); });
    const std::optional<OutlineCheck> check =
        expected ? std::optional<OutlineCheck>(std::in_place, checkpoint, *expected) : std::nullopt;
    const bool isGguf = checkpoint.model->format == Format::Gguf;
    if (!isFullyDescribed(checkpoint) && (!check || (!isGguf && check->hasMisshapen())))
        return false;
    if (!check) {
        findings.say(Fault, "settings", expected.error().message());
        return false;
    }
    check->reportLacking(findings);
    if (withShapes)
        check->reportShapes(findings);
    return true;
}

} // namespace ws::rules
