#include "app/cli/checkpoints.h"

namespace ws::cli {

std::set<Family> parseFamilies(const std::vector<std::string>& names) {
    std::map<std::string_view, Family> families;
    QStringList known;
    for (size_t index = 0; index < familyCount; ++index) {
        families[familyName(static_cast<Family>(index))] = static_cast<Family>(index);
        known << displayText(familyName(static_cast<Family>(index)));
    }
    std::set<Family> parsed;
    for (const std::string& name : names) {
        if (!families.contains(name))
            fail("\"%1\" is no family. The families are %2.", name, formatList(known, known.size()));
        parsed.insert(families[name]);
    }
    return parsed;
}

std::vector<CheckpointPtr> loadCheckpoints(const std::vector<std::string>& paths, Unreadable unreadable) {
    std::vector<ModelPtr> models;
    models.reserve(paths.size());
    for (const std::string& path : paths)
        models.push_back(openShared(path, unreadable));
    const auto isProjector = [](const ModelPtr& model) { return isProjectorFile(*model); };
    const auto takesOne = [&](const ModelPtr& model) { return model->format == Format::Gguf && !isProjector(model); };
    const bool isShared = std::ranges::count_if(models, isProjector) == 1 && std::ranges::any_of(models, takesOne);
    std::vector<CheckpointPtr> checkpoints;
    for (size_t index = 0; index < models.size(); ++index) {
        const ModelPtr& model = models[index];
        if (isProjector(model) && (isShared || (index > 0 && takesOne(models[index - 1]))))
            continue;
        const bool isFollowed = index + 1 < models.size() && isProjector(models[index + 1]);
        const ModelPtr projector = isShared     ? *std::ranges::find_if(models, isProjector)
                                   : isFollowed ? models[index + 1]
                                                : nullptr;
        checkpoints.push_back(loadCheckpoint(model, takesOne(model) ? projector : nullptr));
    }
    return checkpoints;
}

std::vector<CheckpointPtr> loadReference(const std::vector<std::string>& paths) {
    std::vector<CheckpointPtr> references = loadCheckpoints(paths, Unreadable::Refuse);
    if (references.size() > 1)
        fail("There can be only one reference, with its projector file if it is a GGUF.");
    return references;
}

} // namespace ws::cli
