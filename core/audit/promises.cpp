#include "core/audit/promises.h"

namespace ws {
namespace {

uint64_t layersIn(Json section) {
    for (const std::string_view key : split("num_hidden_layers depth num_layers encoder_layers conf_num_hidden_layers "
                                            "vt_num_hidden_layers num_blocks layers",
                                            ' ')) {
        if (const auto count = section[key].count())
            return *count;
    }
    return 0;
}

/// CLIP and its kin have towers, and no language model to project into.
bool isDualEncoder(Json config) {
    const std::vector<Json> classes = config["architectures"].children();
    const std::string_view name = classes.empty() ? "" : classes.front().string();
    return structureOf(config["model_type"].string()).isDualEncoder ||
           (name.ends_with("Model") && !name.contains("Chat"));
}

std::vector<Promise> promisesOfConfig(const Checkpoint& checkpoint) {
    const Json top = checkpoint.config();
    const Json config = top["thinker_config"].isObject() ? top["thinker_config"] : top;
    std::vector<Promise> promises;
    if (const Json vision = config["vision_config"]; vision.isObject()) {
        const uint64_t layers = layersIn(vision);
        promises.push_back({Family::VisionTower,
                            layers - (layers > 0 && config["drop_vision_last_layer"].boolean() == true ? 1 : 0), 0,
                            vision["patch_size"].exists()});
    }
    if (config["audio_config"].isObject())
        promises.push_back({Family::AudioTower, layersIn(config["audio_config"])});
    if ((!promises.empty() && !isDualEncoder(top)) || config["mm_vision_tower"].isString())
        promises.push_back({Family::Projector});
    if (structureOf(config["model_type"].string()).encoderHears) {
        promises.push_back({Family::AudioTower, config["encoder_layers"].count().value_or(0)});
        promises.push_back({Family::LanguageModel, config["decoder_layers"].count().value_or(0)});
    }
    for (const char* key : {"mtp_num_hidden_layers", "num_nextn_predict_layers"}) {
        const uint64_t layers = checkpoint.textSetting(key).count().value_or(top[key].count().value_or(0));
        if (layers > 0)
            promises.push_back({Family::Mtp, layers, checkpoint.facts.textLayers});
    }
    return promises;
}

std::vector<Promise> promisesOfKeys(const Checkpoint& checkpoint) {
    const Metadata& keys = checkpoint.model->metadata();
    std::vector<Promise> promises;
    for (const auto& [family, word] : {std::pair{Family::VisionTower, "vision"}, {Family::AudioTower, "audio"}}) {
        const Value* flag = keys.find(std::string("clip.has_") + word + "_encoder");
        const auto layers = keys.count(std::string("clip.") + word + ".block_count");
        if (flag ? flag->bytes.find_first_not_of('\0') != std::string::npos : layers.has_value())
            promises.push_back(
                {family, layers.value_or(0), 0, keys.find(std::string("clip.") + word + ".patch_size") != nullptr});
    }
    if (!promises.empty() || isProjectorFile(*checkpoint.model))
        promises.push_back({Family::Projector});
    if (const uint64_t layers =
            keys.count(std::string(keys.string("general.architecture")) + ".nextn_predict_layers").value_or(0))
        promises.push_back({Family::Mtp, layers, checkpoint.facts.textLayers});
    return promises;
}

} // namespace

std::vector<Promise> promisesOf(const Checkpoint& checkpoint) {
    return checkpoint.model->format == Format::Gguf ? promisesOfKeys(checkpoint) : promisesOfConfig(checkpoint);
}

} // namespace ws
