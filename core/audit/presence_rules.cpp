#include "core/architectures/listing.h"
#include "core/audit/layer_runs.h"
#include "core/audit/promises.h"
#include "core/audit/rules.h"
#include "core/naming/paths.h"
#include "core/naming/tower_map.h"

#include <ranges>

namespace ws::rules {
namespace {

constexpr uint64_t mostLayers = 100'000;

class PresenceCheck {
public:
    PresenceCheck(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings)
        : m_checkpoint(checkpoint),
          m_reference(reference),
          m_findings(findings),
          m_config(checkpoint.config()),
          m_declarer(declarerOf(checkpoint)),
          m_all(entriesOf(checkpoint)),
          m_text(textPromiseOf(checkpoint)) {
        for (const Entry& entry : m_all)
            m_entries[entry.identity->family].push_back(entry);
    }

    void run() {
        // With no list of the tensors, their absence says nothing.
        if (m_all.empty())
            return;
        const std::vector<Promise> promises = promisesOf(m_checkpoint);
        for (const Promise& promise : promises)
            promise.part ? checkPart(promise) : checkFamily(promise);
        if (m_text.layers > 0)
            checkFamily(m_text);
        checkHead();
        checkEmbeddings();
        checkFinalNorm();
        if (std::ranges::none_of(promises, [](const Promise& promise) { return promise.part != nullptr; }))
            checkTwoProjectors();
    }

private:
    Finding& reportMissing(Family family, const QString& message) {
        return m_findings.say(Fault, "missing", message, family);
    }

    static QString nameOf(const Promise& promise) {
        if (promise.family == Family::Mtp)
            return counted(promise.layers, "%1 MTP layer", "%1 MTP layers");
        if (promise.family == Family::Other && promise.part)
            return msg("the module %1", promise.part->loaded);
        return promise.family == Family::AudioTower ? msg("an audio tower")
                                                    : msg("a %1", familyTitle(promise.family).toLower());
    }

    Finding& reportUnknownNames(const Promise& promise) {
        return m_findings.say(Warning, "unknown_names",
                              msg("%1 declares %2, and no tensor has a name that Weightsmith knows for that. "
                                  "It may be there under another name, and is not checked.",
                                  m_declarer, nameOf(promise)),
                              promise.family);
    }

    Finding& reportAbsent(const Promise& promise) {
        if (promise.part && !anatomy::sectionAt(m_config, promise.part->section).isObject())
            return reportMissing(
                promise.family,
                msg("%1 has %2, but neither a tensor of it nor %3 is there. transformers then makes up a random one.",
                    anatomy::classIn(m_config), nameOf(promise), promise.part->section));
        return reportMissing(promise.family,
                             msg(m_checkpoint.absent.empty() ? "%1 declares %2, but no tensor belongs to it."
                                                             : "%1 declares %2, but the index lists no tensor for it.",
                                 m_declarer, nameOf(promise)));
    }

    const TowerMap::Place* placeOf(const Entry& entry) const {
        const auto* place = m_checkpoint.facts.towers ? m_checkpoint.facts.towers->find(entry.name) : nullptr;
        return place ? &place->second : nullptr;
    }

    bool hasUnplacedMatrices() { return std::ranges::any_of(m_entries[Family::Other], &Entry::isMatrix); }

    /// Those of the modules that transformers saves a part as that the checkpoint lacks.
    QStringList absentModules(const anatomy::Part& part) const {
        std::set<std::string_view> found;
        for (const auto& [path, place] : m_checkpoint.facts.towers->places()) {
            // In memory it is one module.
            if (place.part == &part && !hasWord(part.saved, path) &&
                (path == part.loaded || !hasWord(part.saved, place.listedPath)))
                return {};
            if (place.part == &part)
                found.insert(withoutModel(place.listedPath));
        }
        QStringList absent;
        for (const std::string_view module : split(part.saved, ' ')) {
            const auto isListed = [&](const Checkpoint::Absent& each) {
                return isWithin(withoutModel(each.name), withoutModel(module));
            };
            if (found.insert(withoutModel(module)).second && std::ranges::none_of(m_checkpoint.absent, isListed))
                absent << displayText(module);
        }
        return absent;
    }

    void checkPart(const Promise& promise) {
        std::vector<Entry> own;
        std::vector<size_t> strangers;
        for (const Entry& entry : m_entries[promise.family]) {
            const TowerMap::Place* place = placeOf(entry);
            if ((place && place->part == promise.part) || (!entry.tensor && !(place && place->part)))
                own.push_back(entry);
            if (entry.tensor && entry.isMatrix() && isToBePreserved(*entry.identity) && !(place && place->part))
                strangers.push_back(entry.position);
        }
        const QStringList absent = absentModules(*promise.part);
        if (own.empty() && !strangers.empty())
            reportUnknownNames(promise).tensors = std::move(strangers);
        else if (m_entries[promise.family].empty())
            reportAbsent(promise);
        else if (own.empty() || !absent.isEmpty())
            reportMissing(promise.family,
                          msg("%1: the module %2 is missing.", familyTitle(promise.family),
                              absent.isEmpty() ? displayText(promise.part->loaded) : formatList(absent)));
        else if (promise.layers > 0)
            checkTowerLayers(promise, own);
    }

    /// A tower may end in a projection of its own, to the language model's width.
    bool towerProjects() {
        const uint64_t width = m_checkpoint.facts.width;
        const auto hasWidth = [&](const Entry& entry) {
            return entry.shape() && std::ranges::count(*entry.shape(), width) > 0;
        };
        const auto isBridge = [&](const Entry& entry) {
            return entry.identity->layer < 0 && entry.isMatrix() && hasWidth(entry);
        };
        const auto isWide = [&](const Entry& entry) {
            return entry.identity->layer >= 0 && !entry.isMatrix() && hasWidth(entry);
        };
        const auto endsInBridge = [&](Family family) {
            const auto isLayerMatrix = [&](const Entry& entry) {
                return entry.identity->layer >= 0 && entry.isMatrix();
            };
            auto matrices = m_entries[family] | std::views::filter(isLayerMatrix);
            return std::ranges::any_of(m_entries[family], isBridge) &&
                   std::ranges::none_of(m_entries[family], isWide) && std::ranges::none_of(matrices, hasWidth);
        };
        return m_checkpoint.model->config && (endsInBridge(Family::VisionTower) || endsInBridge(Family::AudioTower));
    }

    void checkFamily(const Promise& promise) {
        const std::vector<Entry>& entries = m_entries[promise.family];
        const bool isThere = std::ranges::any_of(entries, &Entry::isMatrix);
        if (isThere && promise.family == Family::LanguageModel)
            checkTextLayers(promise);
        else if (isThere && promise.family == Family::Mtp)
            checkMtpLayers(promise, entries);
        else if (isThere)
            checkTowerLayers(promise, entries);
        else if (!entries.empty())
            reportMissing(promise.family, msg("%1 declares %2, but none of its weight matrices is there.", m_declarer,
                                              nameOf(promise)));
        else if (promise.family == Family::Mtp)
            reportAbsentMtp(promise);
        else if (hasUnplacedMatrices())
            reportUnknownNames(promise);
        else if (promise.family != Family::Projector || !towerProjects())
            reportAbsent(promise);
    }

    /// Whether a reference shows that the family has lost nothing.
    bool isAsInReference(Family family) const {
        return m_reference && m_reference->reference->model->isComplete() &&
               std::ranges::count(m_reference->lost, family, &ReferenceCheck::Lost::family) == 0;
    }

    void reportAbsentMtp(const Promise& promise) {
        const anatomy::Decoder* decoder = anatomy::decoderOf(m_config["model_type"].string());
        const bool isUsual = decoder && hasWord(decoder->traits, "idle_mtp") &&
                             m_config["transformers_version"].exists() &&
                             (!m_checkpoint.quantConfig || isAsInReference(Family::Mtp));
        Finding& finding =
            !isUsual ? reportAbsent(promise)
                     : m_findings.say(Warning, "missing",
                                      msg("The config declares %1, which transformers does not save. The model runs, "
                                          "but not with MTP.",
                                          nameOf(promise)),
                                      Family::Mtp);
        // llama.cpp does not load such a file at all, and its outputs do not depend on these layers.
        const bool isGguf = m_checkpoint.model->format == Format::Gguf;
        finding.mends = {{promise.layerKey, "0", !isGguf && !isAsInReference(Family::Mtp)}};
        if (isGguf)
            finding.mends.push_back({m_text.layerKey, std::to_string(m_text.layers)});
    }

    static std::set<int> layersWithMatrices(const LayerRun& run) {
        std::set<int> layers;
        for (const auto& [layer, entries] : run) {
            if (std::ranges::any_of(entries, &Entry::isMatrix))
                layers.insert(layer);
        }
        return layers;
    }

    void checkTextLayers(const Promise& promise) {
        const LayerRun run = textRunOf(m_checkpoint, m_all);
        std::set<int> layers = layersWithMatrices(run);
        const auto predicts = [](const Entry& entry) { return entry.identity->role.starts_with("nextn."); };
        const bool hasMtp = std::ranges::any_of(m_entries[Family::Mtp], predicts) ||
                            std::ranges::count(promisesOf(m_checkpoint), Family::Mtp, &Promise::family) > 0;
        if (hasMtp)
            std::erase_if(layers, [&](int layer) { return std::cmp_greater_equal(layer, promise.layers); });
        // Some models leave whole layers out on purpose, and give those neither heads nor a feed-forward.
        const Value* lengths = m_checkpoint.model->metadata().find(m_checkpoint.ggufKey("feed_forward_length"));
        for (size_t layer = 0; layer < m_checkpoint.facts.keyValueHeadsByLayer.size(); ++layer) {
            if (m_checkpoint.facts.keyValueHeadsByLayer[layer] == 0 &&
                !m_checkpoint.model->metadata().find(m_checkpoint.ggufKey("ssm.state_size")) && lengths &&
                layer < lengths->size() && lengths->count(layer) == 0)
                layers.insert(static_cast<int>(layer));
        }
        if (!m_config["block_configs"].isArray())
            compareLayers(promise, layers, !hasMtp);
    }

    void checkMtpLayers(const Promise& promise, const std::vector<Entry>& entries) {
        std::set<int> layers;
        for (const Entry& entry : entries) {
            if (entry.isMatrix() && entry.identity->layer >= 0)
                layers.insert(entry.identity->layer - static_cast<int>(std::min(promise.firstLayer, mostLayers)));
        }
        // A single MTP layer need not be numbered.
        const auto attends = [](const Entry& entry) {
            return entry.name.contains("attn") || entry.name.contains("attention");
        };
        if (!layers.empty() || std::ranges::none_of(entries, attends))
            reportMissingLayers(promise, layers);
    }

    void checkTowerLayers(const Promise& promise, const std::vector<Entry>& entries) {
        const auto embedsPatches = [](const Entry& entry) {
            const std::string_view tail = entry.identity->tail;
            return entry.isMatrix() && entry.identity->layer < 0 && !tail.contains("position") &&
                   (tail.contains("patch") || tail.contains("conv") || (entry.shape() && entry.shape()->size() > 3));
        };
        if (promise.hasPatches && std::ranges::none_of(entries, embedsPatches))
            reportMissing(promise.family, msg("%1: the patch embedding is missing.", familyTitle(promise.family)));
        std::set<int> best;
        const auto distance = [&](const std::set<int>& layers) {
            return std::abs(std::ssize(layers) - static_cast<int64_t>(std::min(promise.layers, mostLayers)));
        };
        for (const auto& [stem, run] : runsOf(entries)) {
            const std::set<int> layers = layersWithMatrices(run);
            // Stages of several blocks each are not the layers that the config counts.
            if ((promise.part || run.begin()->second.front().identity->layer == run.begin()->first) &&
                (best.empty() || distance(layers) < distance(best)))
                best = layers;
        }
        const auto isNumbered = [](const Entry& entry) {
            return entry.name.find_first_of("0123456789") != std::string::npos;
        };
        if (!best.empty() || promise.part || std::ranges::none_of(entries, isNumbered))
            compareLayers(promise, best, promise.part != nullptr);
    }

    /// With `isExact`, layers beyond those declared are wrong too.
    void compareLayers(const Promise& promise, const std::set<int>& layers, bool isExact) {
        const bool isUnbroken = !layers.empty() && std::cmp_equal(*layers.rbegin() + 1, layers.size());
        const Mend mend{promise.layerKey, std::to_string(layers.size())};
        // transformers refuses a count that is not the length of this list.
        const size_t types = m_checkpoint.textSetting("layer_types").children().size();
        const bool canMend = promise.family != Family::LanguageModel || types == 0 || types == layers.size();
        if (isExact && isUnbroken && layers.size() > promise.layers) {
            m_findings
                .say(Fault, "settings",
                     msg("%1 is %2, but %3 layers are stored.", promise.layerKey, promise.layers, layers.size()),
                     promise.family)
                .mends.assign(canMend ? 1 : 0, mend);
        } else if (Finding* finding = reportMissingLayers(promise, layers);
                   finding && isExact && isUnbroken && canMend && m_checkpoint.model->isComplete()) {
            finding->mends = {{mend.key, mend.value, !isAsInReference(promise.family)}};
        }
    }

    Finding* reportMissingLayers(const Promise& promise, const std::set<int>& layers) {
        std::vector<int> missing;
        for (int layer = 0; std::cmp_less(layer, std::min(promise.layers, mostLayers)); ++layer) {
            if (!layers.contains(layer))
                missing.push_back(layer);
        }
        if (missing.empty())
            return nullptr;
        Finding& finding = reportMissing(
            promise.family, msg(missing.size() == 1 ? "%1: layer %2 of the %3 that are declared is missing."
                                                    : "%1: layers %2 of the %3 that are declared are missing.",
                                familyTitle(promise.family), formatRanges(missing), promise.layers));
        finding.layers = std::move(missing);
        return &finding;
    }

    void checkHead() {
        const Tying& tying = m_checkpoint.tying;
        const std::string_view name = anatomy::classIn(m_config);
        const bool generates = name.ends_with("CausalLM") || name.ends_with("ConditionalGeneration");
        if (tying.head || !m_entries[Family::LmHead].empty() || hasUnplacedMatrices() || !m_checkpoint.isWholeModel())
            return;
        const anatomy::Decoder* decoder = anatomy::decoderOf(m_config["model_type"].string());
        const bool isListed = decoder && anatomy::isBuiltAsListed(m_config);
        const std::string_view architecture = m_checkpoint.model->metadata().string("general.architecture");
        if (generates && tying.lacksHead() && !(isListed && decoder->head.empty())) {
            Finding& finding =
                reportMissing(Family::LmHead, msg("The config says that the head is not tied, but no head is stored."));
            const bool isReferenceTied = m_reference && m_reference->reference->tying.isTied == Answer::Yes;
            for (const std::string_view section : {std::string_view(), m_checkpoint.textSection()}) {
                if (anatomy::sectionAt(m_config, section)["tie_word_embeddings"].exists())
                    finding.mends.push_back({movedPath("tie_word_embeddings", {}, section), "true", !isReferenceTied});
            }
        } else if (generates && isListed && !decoder->head.empty() && decoder->section.empty() &&
                   tying.isTied == Answer::Unknown && tying.rules.tiesByDefault == Answer::No) {
            m_findings.say(m_config["transformers_version"].exists() ? Fault : Warning, "missing",
                           msg("No head is stored, and the config does not tie it. transformers then makes up a "
                               "random one."),
                           Family::LmHead);
        } else if (isForLlamaCpp(*m_checkpoint.model) && tiesAbsentHead(architecture) == Answer::No &&
                   takesOwnHead(architecture) == Answer::Yes) {
            reportMissing(Family::LmHead, msg("llama.cpp needs a head for %1, but none is stored.", architecture));
        }
    }

    void checkEmbeddings() {
        const bool hasVocabulary = m_checkpoint.textSetting("vocab_size").exists() ||
                                   m_checkpoint.model->metadata().find("tokenizer.ggml.tokens");
        const anatomy::Decoder* decoder = anatomy::decoderOf(m_config["model_type"].string());
        // A tied model may store the one matrix as its head.
        const bool isServed = m_checkpoint.model->config && m_checkpoint.tying.servingEmbeddings();
        if (hasVocabulary && m_text.layers > 0 && m_entries[Family::Embeddings].empty() && !hasUnplacedMatrices() &&
            !isServed && !(decoder && decoder->embeddings.empty()))
            reportMissing(Family::Embeddings,
                          msg("%1 declares a vocabulary, but no embeddings are stored.", m_declarer));
    }

    void checkFinalNorm() {
        const anatomy::Decoder* decoder = anatomy::decoderOf(m_checkpoint.textSetting("model_type").string());
        if (!decoder)
            decoder = anatomy::decoderOf(m_config["model_type"].string());
        const auto isOuterVector = [](const Entry& entry) {
            return entry.identity->tower == Tower::Text && entry.identity->layer < 0 &&
                   (!entry.tensor || !entry.isMatrix()) && !entry.identity->role.starts_with("rope_");
        };
        const auto opensLayer = [](const Entry& entry) { return entry.name == "blk.0.attn_norm.weight"; };
        const listing::Row* row = listing::find(m_checkpoint.model->metadata().string("general.architecture"));
        const bool isNeeded = row ? isForLlamaCpp(*m_checkpoint.model) && hasWord(row->modules, "output_norm") &&
                                        std::ranges::any_of(m_all, opensLayer)
                                  : decoder && hasWord(decoder->traits, "final_norm") &&
                                        anatomy::isBuiltAsListed(m_config) &&
                                        m_checkpoint.textSetting("hidden_size").exists();
        // Layers without norms show a model that is built otherwise.
        if (isNeeded && !m_entries[Family::Norms].empty() && std::ranges::none_of(m_all, isOuterVector))
            reportMissing(Family::Norms, msg("The norm after the last layer is missing."))
                .absent.assign(row ? 1 : 0, "output_norm.weight");
    }

    /// Where two towers each have a projector, one that is there does not vouch for the other.
    void checkTwoProjectors() {
        const std::vector<Entry>& entries = m_entries[Family::Projector];
        if (!structureOf(m_config["model_type"].string()).hasProjectorPerTower || entries.empty())
            return;
        for (const auto& [section, module] :
             {std::pair{"vision_config", "embed_vision"}, {"audio_config", "embed_audio"}}) {
            if (m_config[section].isObject() &&
                std::ranges::none_of(entries, [&](const Entry& entry) { return entry.name.contains(module); }))
                reportMissing(Family::Projector,
                              msg("The config has %1, but its projector, %2, is missing.", section, module));
        }
    }

    const Checkpoint& m_checkpoint;
    const ReferenceCheck* m_reference;
    Findings& m_findings;
    Json m_config;
    QString m_declarer;
    std::vector<Entry> m_all;
    Promise m_text;
    std::map<Family, std::vector<Entry>> m_entries;
};

} // namespace

void checkPresence(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings) {
    PresenceCheck(checkpoint, reference, findings).run();
}

} // namespace ws::rules
