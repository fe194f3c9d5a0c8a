#include "core/architectures/anatomy.h"

#include "core/architectures/anatomy_table.h"
#include "core/base/text.h"

namespace ws::anatomy {

const Decoder* decoderOf(std::string_view modelType) {
    const auto* row = std::ranges::find(decoders, modelType, &Decoder::modelType);
    return row == decoders.end() ? nullptr : row;
}

std::vector<const Part*> partsOf(std::string_view modelType) {
    std::vector<const Part*> found;
    for (const Part& part : parts) {
        if (hasWord(part.modelTypes, modelType))
            found.push_back(&part);
    }
    return found;
}

std::string_view classIn(Json config) {
    const std::vector<Json> classes = config["architectures"].children();
    return classes.empty() ? "" : classes.front().string();
}

bool isBuiltAsListed(Json config) {
    const Decoder* decoder = decoderOf(config["model_type"].string());
    const auto namesModel = [](Json entry) { return entry.key().starts_with("AutoModel"); };
    return decoder && std::ranges::none_of(config["auto_map"].children(), namesModel) &&
           (classIn(config).empty() || hasWord(decoder->classes, classIn(config)));
}

bool isDeclared(const Part& part, Json config) {
    const auto excuses = [&](std::string_view condition) {
        const size_t equals = condition.find('=');
        if (equals != std::string_view::npos) {
            const Json setting = sectionAt(config, condition.substr(0, equals));
            return condition.ends_with("[]") ? setting.children().empty()
                                             : setting.raw() == condition.substr(equals + 1);
        }
        // A config that still has a tower's section promises the tower, whatever class it names.
        return condition == "*" || (!condition.empty() && condition == classIn(config) && part.section.empty());
    };
    const Decoder* decoder = decoderOf(config["model_type"].string());
    const bool getsDefaults = decoder && config["transformers_version"].exists() && !hasWord(part.unless, "?") &&
                              classIn(config) == split(decoder->classes, ' ').front();
    return (sectionAt(config, part.section).isObject() || getsDefaults) &&
           std::ranges::none_of(split(part.unless, ' '), excuses);
}

Json sectionAt(Json config, std::string_view path) {
    for (const std::string_view step : split(path, '.'))
        config = step.empty() ? config : config[step];
    return config;
}

std::optional<uint64_t> layersIn(Json config, std::string_view section, std::string_view key) {
    const Json settings = sectionAt(config, section);
    if (key.empty() || settings[key].exists() || !config["transformers_version"].exists())
        return settings[key].count();
    // Other names may stand for the key, and then it is not left out.
    const auto countsLayers = [](Json entry) { return entry.key().ends_with("layers") || entry.key() == "depth"; };
    const auto* row = std::ranges::find_if(defaultLayers, [&](const DefaultLayers& each) {
        return hasWord(each.modelTypes, settings["model_type"].string());
    });
    if (row == defaultLayers.end() || key != "num_hidden_layers" ||
        std::ranges::any_of(settings.children(), countsLayers))
        return std::nullopt;
    return row->count;
}

} // namespace ws::anatomy
