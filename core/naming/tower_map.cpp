#include "core/naming/tower_map.h"

#include "core/architectures/part_outline.h"
#include "core/naming/paths.h"

namespace ws {
namespace {

/// The names of modules that hold the language model and nothing else.
constexpr std::string_view decoderWords = "language_model text_model text_decoder llm decoder";

/// A run of layers, or a tensor that is in none.
struct Stem {
    std::string_view path;
    Identity identity; ///< of its first tensor, by the words of the name alone
    std::set<int> layers;
    uint64_t parameters = 0;
    bool hasModulesInLayers = false; ///< unlike the steps of a `Sequential`
    bool hasKernel = false;
    bool hasTextWidth = false;
};

std::vector<Stem> stemsOf(const Model& model, const ModelFacts& facts) {
    std::vector<Stem> stems;
    std::unordered_map<std::string_view, size_t> positions;
    for (const TensorPtr& tensor : model.tensors) {
        const NumberedName name = cutAtNumber(tensor->name);
        const auto [position, isNew] = positions.try_emplace(name.stem, stems.size());
        if (isNew)
            stems.push_back({name.stem, identify(tensor->name, facts)});
        Stem& stem = stems[position->second];
        const Shape& shape = tensor->data.shape;
        if (name.number >= 0)
            stem.layers.insert(name.number);
        // Its first tensor may be in an MTP layer that follows the others.
        if (name.number == 0 && stem.identity.tower == Tower::Mtp)
            stem.identity = identify(tensor->name, facts);
        stem.parameters += tensor->data.elements();
        stem.hasModulesInLayers = stem.hasModulesInLayers || name.rest.contains('.');
        stem.hasKernel = stem.hasKernel || shape.size() > 3;
        stem.hasTextWidth = stem.hasTextWidth || (shape.size() == 2 && std::ranges::count(shape, facts.width) > 0);
    }
    return stems;
}

size_t sharedSteps(std::string_view a, std::string_view b) {
    const auto end = std::ranges::mismatch(a, b).in1;
    return static_cast<size_t>(std::count(a.begin(), end, '.'));
}

/// The senses that a config's keys speak of.
std::set<Tower> sensesIn(Json config) {
    std::set<Tower> senses;
    for (const Json entry : config.children()) {
        if (hasWord("num_mel_bins input_feat_per_channel", entry.key()) || entry["num_mel_bins"].exists())
            senses.insert(Tower::Audio);
        const Tower tower = towerHintedBy(entry.key());
        if ((tower == Tower::Vision || tower == Tower::Audio) && (entry.isObject() || entry.isString()))
            senses.insert(tower);
    }
    return senses;
}

} // namespace

class TowerMap::Surveyor {
public:
    Surveyor(TowerMap& map, const Model& model, const ModelFacts& facts)
        : m_map(map),
          m_model(model),
          m_facts(facts),
          m_config(model.config->root()),
          m_parts(anatomy::partsOf(m_config["model_type"].string())),
          m_stems(stemsOf(model, facts)) {}

    void run() {
        for (const Stem& stem : m_stems)
            placeByTable(stem.path);
        for (const anatomy::Part* part : m_parts)
            placeByOutline(*part);
        const Stem* text = findTextLayers();
        if (!text)
            return;
        m_map.m_textLayers = text->path;
        const std::string_view root = rootOf(text->path);
        const bool hasTowers = isMultimodal();
        // Older multimodal models keep their towers beside the layers, so such a root vouches for nothing.
        const bool isRootShared = hasTowers && !hasWord(decoderWords, lastStepOf(root));
        m_map.m_places.try_emplace(std::string(isRootShared || root.empty() ? text->path : root));
        if (hasTowers)
            placeByStructure(root);
        for (const Stem& stem : m_stems) {
            if (root.empty() && !hasTowers && m_map.m_decoder)
                m_map.m_places.try_emplace(std::string(stem.path));
        }
    }

private:
    /// A module keeps its place under a wrong prefix, so that the audit can tell where it belongs.
    void placeByTable(std::string_view stem) {
        for (size_t start = 0; start < stem.size(); start = std::min(stem.find('.', start), stem.size()) + 1) {
            bool isFound = false;
            for (const anatomy::Part* part : m_parts) {
                std::vector<std::string_view> spellings = split(part->saved, ' ');
                spellings.push_back(part->loaded);
                for (const std::string_view spelling : spellings) {
                    if (!isWithin(stem.substr(start), withoutModel(spelling)))
                        continue;
                    const std::string_view path = stem.substr(0, start + withoutModel(spelling).size());
                    m_map.m_places.try_emplace(std::string(path), towerOfKind(part->kind), part, spelling);
                    isFound = true;
                }
            }
            if (isFound)
                return;
        }
    }

    /// Whether the modules tell the part from any other. A lone "proj" does not, nor do layers alone.
    static bool areTelling(const std::vector<std::string_view>& modules) {
        const auto isOutsideLayers = [](std::string_view module) { return !cutAtNumber(module).rest.contains('.'); };
        return (modules.size() > 1 || modules.front().contains('.')) && std::ranges::any_of(modules, isOutsideLayers);
    }

    bool holdsLanguageModel(std::string_view path) const {
        return std::ranges::any_of(m_stems, [&](const Stem& stem) {
            const bool isText = stem.identity.tower == Tower::Text && stem.identity.isTokenEmbeddings();
            return isWithin(stem.path, path) && (isText || hasWord(m_map.m_decoder->layers, stem.path));
        });
    }

    /// A part under a name of its own is known by the modules within it.
    void placeByOutline(const anatomy::Part& part) {
        const anatomy::PartOutline* outline = anatomy::outlineOf(part, m_config);
        if (!outline || part.saved.contains(' ') || part.kind == anatomy::Part::Kind::Other || m_facts.isMlx ||
            std::ranges::count(m_map.m_places | std::views::values, &part, &Place::part) > 0)
            return;
        const std::vector<std::string_view> modules = split(outline->modules, ' ');
        std::map<std::string_view, std::set<std::string_view>> foundByPath;
        for (const TensorPtr& tensor : m_model.tensors) {
            const std::string_view name = tensor->name.ends_with(".weight") ? parentOf(tensor->name) : tensor->name;
            for (const std::string_view module : modules) {
                const std::string_view start = name.substr(0, name.ends_with(module) ? name.size() - module.size() : 0);
                if (start.ends_with('.') && cutAtNumber(std::string(start) + 'x').number < 0)
                    foundByPath[parentOf(start)].insert(module);
            }
        }
        for (const auto& [path, found] : foundByPath) {
            if (found.size() == modules.size() && areTelling(modules) && !m_map.find(path) &&
                !holdsLanguageModel(path)) {
                m_map.m_places.try_emplace(std::string(path), towerOfKind(part.kind), &part, part.saved);
                return;
            }
        }
    }

    bool isUnplaced(const Stem& stem) const { return stem.identity.tower == Tower::Text && !m_map.find(stem.path); }

    const Stem* findTextLayers() const {
        const Stem* embeddings = nullptr;
        for (const Stem& stem : m_stems) {
            if (isUnplaced(stem) && stem.identity.isTokenEmbeddings() &&
                (!embeddings || stem.parameters > embeddings->parameters))
                embeddings = &stem;
        }
        const bool hasDecoder = m_config["decoder_config"].isObject() && !sensesIn(m_config).empty();
        const auto rank = [&](const Stem& stem) {
            const bool isListed = m_map.m_decoder && hasWord(m_map.m_decoder->layers, stem.path);
            return std::tuple(isListed, embeddings ? sharedSteps(stem.path, embeddings->path) : 0,
                              towerHintedBy(stem.path) == Tower::Text, hasDecoder && stem.path.contains("decoder"),
                              stem.layers.size() == m_facts.textLayers, stem.parameters);
        };
        const Stem* best = nullptr;
        for (const Stem& stem : m_stems) {
            if (isUnplaced(stem) && stem.hasModulesInLayers && (!best || rank(stem) > rank(*best)))
                best = &stem;
        }
        // Without any of these, nothing shows that this is a language model.
        return embeddings || m_map.m_decoder || hasDecoder || m_config["text_config"].isObject() ? best : nullptr;
    }

    /// The module that holds the layers, or the one around it that is named for the language model.
    static std::string_view rootOf(std::string_view layers) {
        std::string_view root = parentOf(layers);
        for (std::string_view path = root; !path.empty(); path = parentOf(path)) {
            if (hasWord(decoderWords, lastStepOf(path)))
                root = path;
        }
        return hasWord("encoder", lastStepOf(root)) ? parentOf(root) : root;
    }

    bool isMultimodal() const {
        const auto isInTower = [](const Stem& stem) { return isOutsideDecoder(stem.identity.tower); };
        const auto isSection = [&](const char* key) { return m_config[key].isObject(); };
        return !m_parts.empty() || !sensesIn(m_config).empty() || std::ranges::any_of(m_stems, isInTower) ||
               std::ranges::any_of(std::array{"text_config", "llm_config", "language_config", "encoder_config"},
                                   isSection);
    }

    /// The outermost module of a stem that does not hold the language model too.
    static std::string_view moduleOf(std::string_view stem, std::string_view root) {
        std::string_view module = stem;
        for (std::string_view path = stem; !path.empty() && !isWithin(root, path); path = parentOf(path))
            module = path == "model" ? module : path;
        return module;
    }

    void placeByStructure(std::string_view root) {
        std::map<std::string_view, std::vector<const Stem*>> modules;
        std::set<Tower> unfound = sensesIn(m_config);
        for (const Stem& stem : m_stems) {
            const Places::value_type* place = m_map.find(stem.path);
            unfound.erase(place && place->second.part ? place->second.tower : stem.identity.tower);
            if (isUnplaced(stem) && !belongsToDecoder(stem, root))
                modules[moduleOf(stem.path, root)].push_back(&stem);
        }
        for (const auto& [path, stems] : modules) {
            if (towerHintedBy(lastStepOf(path)) != Tower::Projector)
                unfound.erase(towerHintedBy(lastStepOf(path)));
        }
        for (const auto& [path, stems] : modules)
            m_map.m_places.try_emplace(std::string(path), towerOfModule(path, stems, unfound));
    }

    /// Its head may lie anywhere, and its embeddings and last norm beside its layers.
    bool belongsToDecoder(const Stem& stem, std::string_view root) const {
        const std::string_view module = moduleOf(stem.path, root);
        const bool isBeside = parentOf(module) == root && module == parentOf(stem.path);
        const bool isTextual = stem.identity.family != Family::Other && towerHintedBy(module) == Tower::Text;
        // The table lists all that is outside, so the rest of what is beside the layers is inside.
        const bool isListed = anatomy::isBuiltAsListed(m_config) && towerHintedBy(lastStepOf(module)) == Tower::Text &&
                              isWithin(module, root) && !root.empty();
        return stem.identity.isHead() || (stem.identity.isTokenEmbeddings() && isTextual) ||
               !m_map.roleOf(parentOf(stem.path)).empty() || isListed ||
               (stem.layers.empty() && isBeside && isTextual) || stem.path == "final_logits_bias";
    }

    static Tower towerOfModule(std::string_view path, const std::vector<const Stem*>& stems,
                               const std::set<Tower>& unfound) {
        const auto any = [&](bool Stem::* trait) {
            return std::ranges::any_of(stems, [trait](const Stem* stem) { return stem->*trait; });
        };
        if (const Tower hinted = towerHintedBy(lastStepOf(path)); hinted != Tower::Text)
            return hinted;
        if (any(&Stem::hasModulesInLayers) || any(&Stem::hasKernel))
            return unfound.size() == 1 ? *unfound.begin() : Tower::Other;
        const bool isBridge = any(&Stem::hasTextWidth) && !path.contains("head");
        return isBridge ? Tower::Projector : Tower::Other;
    }

    TowerMap& m_map;
    const Model& m_model;
    const ModelFacts& m_facts;
    Json m_config;
    std::vector<const anatomy::Part*> m_parts;
    std::vector<Stem> m_stems;
};

TowerMap::TowerMap(const Model& model, const ModelFacts& facts)
    : m_decoder(anatomy::decoderOf(model.config->root()["model_type"].string())) {
    Surveyor(*this, model, facts).run();
}

const TowerMap::Places::value_type* TowerMap::find(std::string_view name) const {
    for (std::string_view path = cutAtNumber(name).stem; !path.empty(); path = parentOf(path)) {
        if (const auto found = m_places.find(path); found != m_places.end())
            return &*found;
    }
    return nullptr;
}

std::string_view TowerMap::roleOf(std::string_view module) const {
    if (!m_decoder || module.empty())
        return {};
    return hasWord(m_decoder->embeddings, module) ? "token_embd" : hasWord(m_decoder->head, module) ? "output" : "";
}

Tower towerHintedBy(std::string_view word) {
    using Hint = std::pair<Tower, QRegularExpression>;
    static const std::array hints{
        Hint{Tower::Projector, "project|_proj$|align|adapt[eo]r|connect|merge|resampl|q_?former|bridge"},
        Hint{Tower::Vision, "(?<!re)vis(ion|ual)|image|video|(^|[._])(img|vit|sam)([._]|$)|siglip|(^|[._])clip|dino"},
        Hint{Tower::Audio, "audio|speech|sound|acoustic|whisper|codec"}};
    const QString text = QString::fromUtf8(word);
    const auto* hint = std::ranges::find_if(hints, [&](const Hint& each) { return text.contains(each.second); });
    return hint == hints.end() ? Tower::Text : hint->first;
}

Tower towerOfKind(anatomy::Part::Kind kind) {
    constexpr std::array towers{Tower::Vision, Tower::Audio, Tower::Projector, Tower::Other};
    return towers[static_cast<size_t>(kind)];
}

} // namespace ws
