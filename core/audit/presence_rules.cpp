#include "core/audit/promises.h"
#include "core/audit/rules.h"

#include <ranges>

namespace ws::rules {
namespace {

constexpr uint64_t mostLayers = 100'000;

/// How many weights of each role a layer has.
using RolesByLayer = std::map<int, std::map<std::string, uint64_t>>;

struct Entry {
    std::string_view name;
    const Identity* identity = nullptr;
    bool isMatrix = true;
};

class PresenceCheck {
public:
    PresenceCheck(const Checkpoint& checkpoint, Findings& findings)
        : m_checkpoint(checkpoint),
          m_findings(findings),
          m_declarer(checkpoint.model->format == Format::Gguf ? msg("The metadata") : msg("The config")) {
        for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
            const Tensor& tensor = checkpoint.tensor(position);
            m_entries[checkpoint.identities[position].family].push_back(
                {tensor.name, &checkpoint.identities[position], tensor.data.shape.size() > 1});
        }
        for (const Checkpoint::Absent& absent : checkpoint.absent)
            m_entries[absent.identity.family].push_back({absent.name, &absent.identity});
        for (const Entry& entry : m_entries[Family::LanguageModel]) {
            if (entry.isMatrix && (entry.name.contains(".experts") || entry.identity->role.ends_with("_exps") ||
                                   entry.identity->tail.contains("moe")))
                m_layersWithExperts.insert(entry.identity->layer);
        }
    }

    std::set<Family> run() {
        const Model& model = *m_checkpoint.model;
        // With no list of the tensors, their absence says nothing.
        if (model.tensors.empty() && m_checkpoint.absent.empty())
            return {};
        std::vector<Promise> promises = promisesOf(m_checkpoint);
        const bool isWholeModel = model.config || (model.format == Format::Gguf && !isProjectorFile(model));
        const bool isAdapter = hasWord("adapter imatrix", model.metadata().string("general.type"));
        if (isWholeModel && !isAdapter && m_checkpoint.facts.textLayers > 0)
            promises.push_back({Family::LanguageModel, m_checkpoint.facts.textLayers});
        for (const Promise& promise : promises)
            check(promise);
        checkHead();
        checkEmbeddings(isWholeModel && !isAdapter);
        checkTwoProjectors();
        return m_missing;
    }

private:
    void reportMissing(Family family, const QString& message) {
        m_findings.say(Fault, "missing", message, family);
        m_missing.insert(family);
    }

    /// Whether tensors that we cannot place might be the family under another name.
    bool mayBeUnderAnotherName(Family family) {
        const std::map<Family, std::string_view> hints{{Family::VisionTower, "vis image img vit"},
                                                       {Family::AudioTower, "audio speech sound"},
                                                       {Family::Projector, "proj align adapter former"}};
        if (family == Family::LanguageModel || family == Family::LmHead)
            return std::ranges::any_of(m_entries[Family::Other], &Entry::isMatrix);
        if (!hints.contains(family))
            return false;
        const auto isHinted = [words = split(hints.at(family), ' ')](const Entry& entry) {
            const std::string_view start = entry.name.substr(0, entry.name.find(".layers."));
            return std::ranges::any_of(words, [&](std::string_view word) { return start.contains(word); });
        };
        return std::ranges::any_of(m_entries[Family::Other], isHinted) ||
               (family != Family::Projector && std::ranges::any_of(m_entries[Family::LanguageModel], isHinted));
    }

    void check(const Promise& promise) {
        const std::vector<Entry>& entries = m_entries[promise.family];
        const QString what = promise.family == Family::Mtp ? counted(promise.layers, "%1 MTP layer", "%1 MTP layers")
                             : promise.family == Family::AudioTower
                                 ? msg("an audio tower")
                                 : msg("a %1", familyTitle(promise.family).toLower());
        if (std::ranges::any_of(entries, &Entry::isMatrix))
            checkLayers(promise, entries);
        else if (!entries.empty())
            reportMissing(promise.family,
                          msg("%1 declares %2, but none of its weight matrices is there.", m_declarer, what));
        else if (mayBeUnderAnotherName(promise.family))
            m_findings.say(Warning, "unknown_names",
                           msg("%1 declares %2, and no tensor has a name that Weightsmith knows for that. "
                               "It may be there under another name, and is not checked.",
                               m_declarer, what),
                           promise.family);
        else if (m_checkpoint.absent.empty())
            reportMissing(promise.family, msg("%1 declares %2, but no tensor belongs to it.", m_declarer, what));
        else
            reportMissing(promise.family,
                          msg("%1 declares %2, but the index lists no tensor for it.", m_declarer, what));
    }

    void checkLayers(const Promise& promise, const std::vector<Entry>& entries) {
        RolesByLayer rolesByLayer;
        bool hasNumbers = false;
        bool embedsPatches = false;
        for (const auto& [name, identity, isMatrix] : entries) {
            hasNumbers = hasNumbers || identity->tail.find_first_of("0123456789") != std::string::npos;
            embedsPatches = embedsPatches || (isMatrix && identity->layer < 0 &&
                                              (identity->tail.contains("patch") || identity->tail.contains("conv")) &&
                                              !identity->tail.contains("position"));
            if (identity->layer >= 0 && isMatrix)
                rolesByLayer.try_emplace(identity->layer);
        }
        for (const auto& [name, identity, isMatrix] : entries) {
            if (const auto layer = rolesByLayer.find(identity->layer);
                layer != rolesByLayer.end() && !identity->role.empty() && identity->suffix == "weight")
                ++layer->second[identity->role];
        }
        if (promise.hasPatches && !embedsPatches)
            reportMissing(promise.family, msg("%1: the patch embedding is missing.", familyTitle(promise.family)));
        // Its layers are then numbered in a way that we cannot read.
        if (rolesByLayer.empty() && hasNumbers && promise.family != Family::Mtp)
            return;
        std::vector<int> missing;
        for (uint64_t layer = 0; layer < std::min(promise.layers, mostLayers); ++layer) {
            if (!rolesByLayer.contains(static_cast<int>(promise.firstLayer + layer)))
                missing.push_back(static_cast<int>(layer));
        }
        const QString title = familyTitle(promise.family);
        if (!missing.empty()) {
            reportMissing(promise.family,
                          msg(missing.size() == 1 ? "%1: layer %2 of the %3 that are declared is missing."
                                                  : "%1: layers %2 of the %3 that are declared are missing.",
                              title, formatRanges(missing), promise.layers));
        }
        // Layers of a language model differ too much among themselves to judge one by all the others.
        if (isTower(promise.family))
            checkLayersAgree(promise.family, rolesByLayer);
        else
            checkCompanions(promise.family, rolesByLayer);
    }

    /// Weights that only make sense together, and experts that come in a declared number.
    void checkCompanions(Family family, const RolesByLayer& rolesByLayer) {
        uint64_t experts = 0;
        for (const char* key : {"num_experts", "num_local_experts", "n_routed_experts"})
            experts = m_checkpoint.textSetting(key).count().value_or(experts);
        for (const auto& [a, b] : {std::pair{"ffn_up", "ffn_down"},
                                   {"ffn_gate", "ffn_up"},
                                   {"attn_q", "attn_output"},
                                   {"ffn_up_exps", "ffn_down_exps"},
                                   {"ffn_gate_exps", "ffn_up_exps"}}) {
            std::map<std::string_view, std::vector<int>> lacking;
            bool goTogether = false;
            for (const auto& [layer, roles] : rolesByLayer) {
                goTogether = goTogether || (roles.contains(a) && roles.contains(b));
                if (roles.contains(a) != roles.contains(b))
                    lacking[roles.contains(a) ? b : a].push_back(layer);
            }
            for (const auto& [role, layers] : goTogether ? lacking : decltype(lacking)())
                reportLacking(family, role, layers);
        }
        checkExperts(family, rolesByLayer, experts);
    }

    void checkExperts(Family family, const RolesByLayer& rolesByLayer, uint64_t declared) {
        std::set<int> incomplete;
        for (const Entry& entry : m_entries[Family::Router]) {
            const auto layer = rolesByLayer.find(entry.identity->layer);
            if (family == Family::LanguageModel && declared > 0 && entry.identity->role == "ffn_gate_inp" &&
                layer != rolesByLayer.end() && !m_layersWithExperts.contains(layer->first))
                incomplete.insert(layer->first);
        }
        for (const auto& [layer, roles] : rolesByLayer) {
            // One tensor may hold them all.
            const auto isShort = [&](const auto& role) {
                return role.first.ends_with("_exps") && role.second > 1 && role.second < declared;
            };
            if (std::ranges::any_of(roles, isShort))
                incomplete.insert(layer);
        }
        if (!incomplete.empty())
            reportMissing(family,
                          msg("%1: layer %2 lacks some or all of the %3 experts that are declared.",
                              familyTitle(family), formatRanges({incomplete.begin(), incomplete.end()}), declared));
    }

    void reportLacking(Family family, std::string_view role, const std::vector<int>& layers) {
        reportMissing(family, msg("%1: the weight %2, which the other layers have, is missing from layer %3.",
                                  familyTitle(family), role, formatRanges(layers)));
    }

    void checkLayersAgree(Family family, const RolesByLayer& rolesByLayer) {
        std::set<std::string> allRoles;
        for (const auto& [layer, roles] : rolesByLayer)
            std::ranges::copy(roles | std::views::keys, std::inserter(allRoles, allRoles.end()));
        for (const std::string& role : allRoles) {
            std::vector<int> lacking;
            for (const auto& [layer, roles] : rolesByLayer) {
                if (!roles.contains(role))
                    lacking.push_back(layer);
            }
            // What only a few layers have is their own affair.
            if (!lacking.empty() && 2 * lacking.size() <= rolesByLayer.size())
                reportLacking(family, role, lacking);
        }
    }

    void checkHead() {
        const std::vector<Json> classes = m_checkpoint.config()["architectures"].children();
        const std::string_view name = classes.empty() ? "" : classes.front().string();
        const bool generates = name.ends_with("CausalLM") || name.ends_with("ConditionalGeneration");
        if (generates && m_checkpoint.tying.lacksHead() && m_entries[Family::LmHead].empty() &&
            !mayBeUnderAnotherName(Family::LmHead))
            reportMissing(Family::LmHead, msg("The config says that the head is not tied, but no head is stored."));
    }

    void checkEmbeddings(bool isWholeModel) {
        const bool hasVocabulary = m_checkpoint.textSetting("vocab_size").exists() ||
                                   m_checkpoint.model->metadata().find("tokenizer.ggml.tokens");
        if (isWholeModel && hasVocabulary && m_checkpoint.facts.textLayers > 0 &&
            m_entries[Family::Embeddings].empty() && !mayBeUnderAnotherName(Family::LmHead))
            reportMissing(Family::Embeddings,
                          msg("%1 declares a vocabulary, but no embeddings are stored.", m_declarer));
    }

    /// Where two towers each have a projector, one that is there does not vouch for the other.
    void checkTwoProjectors() {
        const Json config = m_checkpoint.config();
        const std::vector<Entry>& entries = m_entries[Family::Projector];
        if (!structureOf(config["model_type"].string()).hasProjectorPerTower || entries.empty())
            return;
        for (const auto& [section, module] :
             {std::pair{"vision_config", "embed_vision"}, {"audio_config", "embed_audio"}}) {
            if (config[section].isObject() &&
                std::ranges::none_of(entries, [&](const Entry& entry) { return entry.name.contains(module); }))
                reportMissing(Family::Projector,
                              msg("The config has %1, but its projector, %2, is missing.", section, module));
        }
    }

    const Checkpoint& m_checkpoint;
    Findings& m_findings;
    QString m_declarer;
    std::map<Family, std::vector<Entry>> m_entries;
    std::set<int> m_layersWithExperts;
    std::set<Family> m_missing;
};

} // namespace

std::set<Family> checkPresence(const Checkpoint& checkpoint, Findings& findings) {
    return PresenceCheck(checkpoint, findings).run();
}

} // namespace ws::rules
