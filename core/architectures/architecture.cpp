#include "core/architectures/architecture.h"

#include "core/architectures/listing.h"
#include "core/base/text.h"

namespace ws {
namespace {

std::string bareLetters(std::string_view name) {
    std::string letters = QByteArray(name.data(), static_cast<qsizetype>(name.size())).toLower().toStdString();
    std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
    return letters;
}

std::string_view firstWord(std::string_view words) {
    return words.substr(0, words.find(' '));
}

/// The descriptions and the listing, turned round for looking up by name.
struct Directory {
    std::unordered_map<std::string_view, const Architecture*> architectures;
    std::unordered_map<std::string_view, const Projector*> projectors;
    std::unordered_map<std::string_view, std::string_view> projectorTypes;
    std::unordered_map<std::string, std::string_view> ggufNames; ///< by the bare letters of any name

    /// Of two that claim an alias, the first keeps it.
    void addAliases(std::string_view aliases, std::string_view name) {
        for (const std::string_view alias : split(aliases, ' ')) {
            if (!alias.empty())
                ggufNames.emplace(bareLetters(alias), name);
        }
    }

    void add(const Descriptions& family) {
        for (const Architecture& architecture : family.architectures) {
            for (const std::string_view name : split(architecture.identity.gguf, ' ')) {
                architectures.emplace(name, &architecture);
                addAliases(name, name);
            }
            addAliases(architecture.identity.modelTypes, firstWord(architecture.identity.gguf));
        }
        for (const Projector& projector : family.projectors) {
            for (const std::string_view type : split(projector.types, ' '))
                projectors.emplace(type, &projector);
            for (const std::string_view modelType : split(projector.modelTypes, ' '))
                projectorTypes.emplace(modelType, firstWord(projector.types));
        }
    }

    Directory() {
        for (const listing::Row& row : listing::all())
            addAliases(row.name, row.name);
        for (const Descriptions& family : allDescriptions())
            add(family);
        for (const listing::Row& row : listing::all()) {
            addAliases(row.modelTypes, row.name);
            addAliases(row.classes, row.name);
        }
        projectorTypes.erase("");
    }
};

const Directory& directory() {
    static const Directory instance;
    return instance;
}

template <typename Map>
Map::mapped_type entryOf(const Map& map, const typename Map::key_type& key) {
    const auto found = map.find(key);
    return found == map.end() ? typename Map::mapped_type() : found->second;
}

/// "gemma3" for "gemma3_text". People also give the name of a class, such as LlamaForCausalLM.
std::string_view withoutEnding(std::string_view modelType) {
    if (modelType.ends_with("_text"))
        modelType.remove_suffix(5);
    return modelType.substr(0, modelType.find("For"));
}

bool hasSibling(std::string_view name, std::string_view sibling) {
    const Architecture* architecture = findArchitecture(name);
    return architecture && hasWord(architecture->identity.siblings, sibling);
}

} // namespace

std::optional<std::string_view> ConfigRules::defaultsFor(std::string_view modelType) const {
    for (const auto& [modelTypes, json] : defaults) {
        if (hasWord(modelTypes, modelType))
            return json;
    }
    return std::nullopt;
}

const Architecture* findArchitecture(std::string_view name) {
    return entryOf(directory().architectures, name);
}

const Architecture::Structure& structureOf(std::string_view modelType) {
    static const Architecture::Structure usual;
    const Architecture* architecture = findArchitecture(modelType);
    return architecture ? architecture->structure : usual;
}

const Projector* findProjectorType(std::string_view type) {
    return entryOf(directory().projectors, type);
}

std::string_view projectorTypeOf(std::string_view modelType) {
    return entryOf(directory().projectorTypes, modelType);
}

std::string_view knownArchitectureName(std::string_view modelType) {
    const std::string_view name = entryOf(directory().ggufNames, bareLetters(modelType));
    return name.empty() ? entryOf(directory().ggufNames, bareLetters(withoutEnding(modelType))) : name;
}

std::string architectureName(std::string_view modelType) {
    const std::string_view name = knownArchitectureName(modelType);
    return std::string(name.empty() ? withoutEnding(modelType) : name);
}

bool hasPiece(std::string_view pieces, std::string_view name) {
    const auto isInName = [name](std::string_view piece) { return !piece.empty() && name.contains(piece); };
    return std::ranges::any_of(split(pieces, ' '), isInName);
}

bool architecturesDiffer(std::string_view a, std::string_view b) {
    const auto isTelling = [](std::string_view name) { return !name.empty() && name != projectorArchitecture; };
    return isTelling(a) && isTelling(b) && bareLetters(a) != bareLetters(b) && !hasSibling(a, b) && !hasSibling(b, a);
}

} // namespace ws
