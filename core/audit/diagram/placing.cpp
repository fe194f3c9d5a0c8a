#include "core/audit/diagram/placing.h"

namespace ws::diagram {
namespace {

/// A pipeline's component, or else the first word of a name that says anything. Empty for a name of one word.
std::string_view topModuleOf(std::string_view name) {
    if (const size_t slash = name.find('/'); slash != std::string_view::npos)
        return name.substr(0, slash);
    if (name.starts_with("model."))
        name.remove_prefix(std::string_view("model.").size());
    const size_t dot = name.find('.');
    return dot == std::string_view::npos ? std::string_view() : name.substr(0, dot);
}

/// The two words before a layer's number: "encoder.layers".
std::string_view wordsBeforeLayer(std::string_view name, int layer) {
    const std::string_view path = name.substr(0, name.find('.' + std::to_string(layer) + '.'));
    if (path.size() == name.size())
        return {};
    const size_t last = path.rfind('.');
    return last == std::string_view::npos || last == 0 ? path : path.substr(path.rfind('.', last - 1) + 1);
}

} // namespace

Place placeOf(Family family) {
    using enum Place;
    constexpr std::array<Place, familyCount> places{Layers, Embeddings, Head,  Layers,    Layers,
                                                    Mtp,    Vision,     Audio, Projector, Other};
    return places[static_cast<size_t>(family)];
}

QString titleOf(const BlockKey& key) {
    constexpr std::array titles{"Vision tower", "Audio tower", "Projector", "Embeddings", "Layers",
                                "Head",         "MTP",         "",          "Other"};
    return key.place == Place::Module ? displayText(key.module) : msg(titles[static_cast<size_t>(key.place)]);
}

Placer::Placer(const Model& model, const std::vector<Identity>& identities, const ModelFacts& facts) {
    Tally all;
    Tally unknown;
    bool hasTower = false;
    std::set<std::string> knownStacks;
    for (size_t position = 0; position < identities.size(); ++position) {
        const Identity& identity = identities[position];
        all.add(*model.tensors[position]);
        hasTower = hasTower || isTower(identity.family);
        if (identity.family == Family::Other)
            unknown.add(*model.tensors[position]);
        if (identity.layer >= 0 && (identity.family == Family::Other || identity.family == Family::LanguageModel))
            (identity.family == Family::Other ? m_unknownStacks : knownStacks).insert(identity.stack);
    }
    std::erase_if(m_unknownStacks, [&](const std::string& stack) { return knownStacks.contains(stack); });
    m_goesByModule =
        !model.components().empty() || (unknown.parameters > all.parameters / 2 && !hasTower && facts.textLayers == 0);
    if (m_goesByModule)
        chooseModules(model);
}

void Placer::chooseModules(const Model& model) {
    constexpr size_t mostModules = 6;
    std::map<std::string_view, Tally> tallies;
    for (const TensorPtr& tensor : model.tensors)
        tallies[topModuleOf(tensor->name)].add(*tensor);
    tallies.erase(std::string_view());
    std::vector<std::pair<std::string_view, Tally>> largest(tallies.begin(), tallies.end());
    std::ranges::stable_sort(largest, std::greater(), [](const auto& module) { return module.second.parameters; });
    for (const auto& [module, tally] : largest | std::views::take(mostModules))
        m_modules.emplace(module);
}

BlockKey Placer::blockOf(std::string_view name, const Identity& identity) const {
    if (m_goesByModule) {
        const auto module = m_modules.find(topModuleOf(name));
        return module == m_modules.end() ? BlockKey() : BlockKey{Place::Module, *module};
    }
    const Place place = placeOf(identity.family);
    // A norm stays with the layer that it is in.
    return place == Place::Layers && identity.layer >= 0 && m_unknownStacks.contains(identity.stack) ? BlockKey()
                                                                                                     : BlockKey{place};
}

std::string Placer::runOf(std::string_view name, const Identity& identity) const {
    if (identity.layer < 0 || identity.family == Family::Mtp)
        return {};
    if (m_goesByModule || identity.tower != Tower::Text)
        return std::string(wordsBeforeLayer(name, identity.layer));
    return identity.stack.empty() ? identity.strangePrefix : identity.stack;
}

int rankOfRun(std::string_view run) {
    using Rank = std::pair<std::string_view, int>;
    for (const auto& [word, rank] : {Rank{"global", 2}, {"single", 2}, {"up_", 2}, {"output", 2}, {"encoder", -1}}) {
        if (run.contains(word))
            return rank;
    }
    return run.empty() ? 0 : 1;
}

} // namespace ws::diagram
