#include "core/audit/promises.h"

#include "core/naming/paths.h"
#include "core/naming/tower_map.h"

namespace ws {
namespace {

/// A tower with the layers that its section of the config gives under any usual key.
Promise towerIn(Json config, Family family, std::string_view section) {
    const Json settings = anatomy::sectionAt(config, section);
    Promise promise{.family = family, .hasPatches = family == Family::VisionTower && settings["patch_size"].exists()};
    for (const std::string_view key : split("num_hidden_layers depth num_layers encoder_layers conf_num_hidden_layers "
                                            "vt_num_hidden_layers num_blocks layers",
                                            ' ')) {
        if (const auto count = settings[key].count(); count && promise.layers == 0) {
            promise.layers = *count;
            promise.layerKey = movedPath(key, {}, section);
        }
    }
    if (promise.layers > 0 && config["drop_vision_last_layer"].boolean() == true && family == Family::VisionTower)
        --promise.layers;
    return promise;
}

/// CLIP and its kin have towers, and no language model to project into.
bool isDualEncoder(Json config) {
    const std::string_view name = anatomy::classIn(config);
    return structureOf(config["model_type"].string()).isDualEncoder ||
           (name.ends_with("Model") && !name.contains("Chat"));
}

std::vector<Promise> listedPromises(Json config) {
    std::vector<Promise> promises;
    for (const anatomy::Part* part : anatomy::partsOf(config["model_type"].string())) {
        // A class without a head has none of the modules that only generation needs.
        const bool isForGeneration = anatomy::classIn(config).ends_with("Model") && !part->loaded.starts_with("model.");
        if (!anatomy::isDeclared(*part, config) || isForGeneration)
            continue;
        Promise promise{.family = familyOfTower(towerOfKind(part->kind)), .part = part};
        if (!part->layerKey.empty()) {
            // The tower may be of another type than the default, with another key.
            const Promise usual = towerIn(config, promise.family, part->section);
            const auto listed = anatomy::layersIn(config, part->section, part->layerKey);
            promise.layers = listed.value_or(part->section.empty() ? 0 : usual.layers);
            promise.layerKey = listed ? movedPath(part->layerKey, {}, part->section) : usual.layerKey;
            promise.hasPatches = usual.hasPatches && !part->section.empty();
        }
        promises.push_back(promise);
    }
    return promises;
}

/// Without a language model, a section of another name than the usual need be no tower.
std::vector<Promise> usualPromises(Json top, bool hasLanguageModel) {
    const std::string_view holder = top["thinker_config"].isObject() ? "thinker_config" : "";
    const Json config = anatomy::sectionAt(top, holder);
    std::vector<Promise> promises;
    for (const Json section : config.children()) {
        const Tower tower = towerHintedBy(section.key());
        if (!section.isObject() || (tower != Tower::Vision && tower != Tower::Audio))
            continue;
        const Promise promise = towerIn(top, familyOfTower(tower), movedPath(section.key(), {}, holder));
        if ((promise.layers > 0 && hasLanguageModel && !anatomy::isBuiltAsListed(top)) ||
            hasWord("vision_config audio_config", section.key()))
            promises.push_back(promise);
    }
    if ((!promises.empty() && !isDualEncoder(top)) || config["mm_vision_tower"].isString())
        promises.push_back({Family::Projector});
    if (structureOf(config["model_type"].string()).encoderHears && !anatomy::classIn(top).ends_with("CausalLM"))
        promises.push_back({Family::AudioTower, config["encoder_layers"].count().value_or(0)});
    return promises;
}

std::vector<Promise> promisesOfConfig(const Checkpoint& checkpoint) {
    const Json config = checkpoint.config();
    const bool isListed = anatomy::isBuiltAsListed(config) && !checkpoint.facts.isMlx;
    const bool hasParts = !anatomy::partsOf(config["model_type"].string()).empty();
    std::vector<Promise> promises = isListed && hasParts ? listedPromises(config) : std::vector<Promise>();
    // A config may declare a tower in a place where transformers does not look for it.
    const bool hasListed = !promises.empty();
    const bool hasLanguageModel = checkpoint.facts.towers && !checkpoint.facts.towers->textLayers().empty();
    for (const Promise& usual : usualPromises(config, hasLanguageModel)) {
        const auto isItsSection = [&](const anatomy::Part* part) { return isWithin(usual.layerKey, part->section); };
        const bool isExtra =
            usual.layers > 0 && std::ranges::none_of(anatomy::partsOf(config["model_type"].string()), isItsSection);
        if (!hasListed
                ? !isListed || !hasParts || config["vision_config"].isObject() || config["audio_config"].isObject()
                : isExtra)
            promises.push_back(usual);
    }
    for (const char* key : mtpCountKeys) {
        const uint64_t layers = checkpoint.textSetting(key).count().value_or(0);
        if (layers > 0 && std::ranges::count(promises, Family::Mtp, &Promise::family) == 0)
            promises.push_back({.family = Family::Mtp,
                                .layers = layers,
                                .firstLayer = checkpoint.facts.textLayers,
                                .layerKey = checkpoint.pathOfTextSetting(key)});
    }
    return promises;
}

std::vector<Promise> promisesOfKeys(const Checkpoint& checkpoint) {
    const Metadata& keys = checkpoint.model->metadata();
    std::vector<Promise> promises;
    for (const auto& [family, word] : {std::pair{Family::VisionTower, "vision"}, {Family::AudioTower, "audio"}}) {
        const Value* flag = keys.find(std::string("clip.has_") + word + "_encoder");
        const std::string layerKey = std::string("clip.") + word + ".block_count";
        const auto layers = keys.count(layerKey);
        const bool hasPatches = keys.find(std::string("clip.") + word + ".patch_size") != nullptr;
        if (flag ? flag->bytes.find_first_not_of('\0') != std::string::npos : layers.has_value())
            promises.push_back({family, layers.value_or(0), 0, hasPatches, layerKey});
    }
    if (!promises.empty() || isProjectorFile(*checkpoint.model))
        promises.push_back({Family::Projector});
    const std::string mtpKey = checkpoint.ggufKey("nextn_predict_layers");
    if (const uint64_t layers = keys.count(mtpKey).value_or(0))
        promises.push_back({Family::Mtp, layers, checkpoint.facts.textLayers, false, mtpKey});
    return promises;
}

} // namespace

std::vector<Promise> promisesOf(const Checkpoint& checkpoint) {
    return checkpoint.model->format == Format::Gguf ? promisesOfKeys(checkpoint) : promisesOfConfig(checkpoint);
}

Promise textPromiseOf(const Checkpoint& checkpoint) {
    Promise promise{.family = Family::LanguageModel};
    if (!checkpoint.isWholeModel())
        return promise;
    if (checkpoint.model->format == Format::Gguf)
        return {.family = promise.family,
                .layers = checkpoint.facts.textLayers,
                .layerKey = checkpoint.ggufKey("block_count")};
    const Json config = checkpoint.config();
    const anatomy::Decoder* decoder = anatomy::decoderOf(config["model_type"].string());
    const auto listed = decoder ? anatomy::layersIn(config, checkpoint.textSection(), decoder->layerKey) : std::nullopt;
    const bool isUsualKeyTrue = !config["decoder_layers"].exists() && !config["num_hidden_groups"].exists() &&
                                !(decoder && hasWord(decoder->traits, "other_count"));
    const uint64_t usual = checkpoint.textSetting("num_hidden_layers").count().value_or(checkpoint.facts.textLayers);
    promise.layers = listed.value_or(isUsualKeyTrue ? usual : 0);
    promise.layerKey = checkpoint.pathOfTextSetting(listed ? decoder->layerKey : "num_hidden_layers");
    return promise;
}

} // namespace ws
