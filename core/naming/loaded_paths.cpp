#include "core/naming/loaded_paths.h"

#include "core/base/text.h"
#include "core/naming/paths.h"

namespace ws {

LoadedPaths::LoadedPaths(Json config) {
    if (!anatomy::isBuiltAsListed(config))
        return;
    m_decoder = anatomy::decoderOf(config["model_type"].string());
    for (const anatomy::Part* part : anatomy::partsOf(config["model_type"].string())) {
        m_renamings.push_back({withoutModel(part->loaded), std::string(part->loaded), part->loaded});
        for (const std::string_view saved : split(part->saved, ' ')) {
            const std::string_view inner = part->saved.contains(' ') ? lastStepOf(saved) : "";
            m_renamings.push_back({withoutModel(saved), movedPath(inner, {}, part->loaded), part->loaded});
        }
    }
    std::ranges::stable_sort(m_renamings, std::greater(), [](const Renaming& each) { return each.saved.size(); });
}

std::string LoadedPaths::of(std::string_view savedPath) const {
    for (const Renaming& renaming : m_renamings) {
        if (!isWithin(withoutModel(savedPath), renaming.saved))
            continue;
        const std::string loaded = movedPath(withoutModel(savedPath), renaming.saved, renaming.loaded);
        const std::string wrapper = movedPath("vision_model", {}, renaming.part);
        return isWithin(loaded, wrapper) ? movedPath(loaded, wrapper, renaming.part) : loaded;
    }
    if (!m_decoder || !m_decoder->embeddings.contains(' '))
        return std::string(savedPath);
    if (hasWord(m_decoder->head, savedPath))
        return std::string(split(m_decoder->head, ' ').back());
    const std::vector<std::string_view> embeddings = split(m_decoder->embeddings, ' ');
    const std::string_view saved = parentOf(embeddings.front());
    const std::string_view loaded = parentOf(embeddings.back());
    const bool isMoved = !saved.empty() && isWithin(savedPath, saved) && !isWithin(savedPath, loaded);
    return isMoved ? movedPath(savedPath, saved, loaded) : std::string(savedPath);
}

std::vector<std::string_view> LoadedPaths::parts() const {
    std::vector<std::string_view> paths;
    std::ranges::transform(m_renamings, std::back_inserter(paths), &Renaming::part);
    return paths;
}

} // namespace ws
