#include "core/naming/facts.h"

#include "core/architectures/settings.h"
#include "core/base/json_writer.h"
#include "core/model/adapter.h"
#include "core/naming/paths.h"
#include "core/naming/tower_map.h"
#include "core/naming/tying.h"
#include "core/tokenizer/vocabulary.h"

#include <array>

namespace ws {
namespace {

struct CountFact {
    uint64_t ModelFacts::* field;
    std::string_view originKey;
    std::string_view setting;
};

constexpr auto countFacts = std::to_array<CountFact>({
    {&ModelFacts::textLayers, "text_layers", "block_count"},
    {&ModelFacts::width, "width", "embedding_length"},
    {&ModelFacts::heads, "heads", "attention.head_count"},
    {&ModelFacts::keyValueHeads, "key_value_heads", "attention.head_count_kv"},
    {&ModelFacts::visionHeads, "vision_heads", "vision.attention.head_count"},
    {&ModelFacts::audioHeads, "audio_heads", "audio.attention.head_count"},
    {&ModelFacts::rotaryDims, "rotary_dims", "rope.dimension_count"},
    {&ModelFacts::latentValueDims, "latent_value_dims", "attention.value_length_mla"},
    {&ModelFacts::linearKeyHeads, "linear_key_heads", "ssm.group_count"},
    {&ModelFacts::linearValueHeads, "linear_value_heads", "ssm.time_step_rank"},
    {&ModelFacts::linearHeadSize, "linear_head_size", "ssm.state_size"},
});

std::vector<uint64_t> countsIn(Json list) {
    std::vector<uint64_t> counts;
    for (const Json item : list.children())
        counts.push_back(item.count().value_or(0));
    return counts;
}

ModelFacts fromSettings(const Model& model) {
    const ModelSettings settings(model);
    ModelFacts facts;
    facts.setArchitecture(settings.architectureName());
    for (const CountFact& fact : countFacts)
        facts.*fact.field = settings.stated(fact.setting).value_or(0);
    return facts;
}

/// A tool may keep MLX's mark on tensors that it has put back, or lose it, so a kernel that shows its layout decides.
bool isLaidOutForMlx(const Model& model) {
    for (const TensorPtr& tensor : model.tensors) {
        const Shape& shape = tensor->data.shape;
        if (shape.size() == 3 && tensor->name.ends_with(".conv1d.weight") && (shape[1] == 1) != (shape[2] == 1) &&
            (tensor->name.contains("linear_attn.") || tensor->name.contains("mixer.")))
            return shape[2] == 1;
    }
    return model.metadata().string("format") == "mlx";
}

ModelFacts fromGguf(const Model& model) {
    const Metadata& keys = model.metadata();
    const std::string prefix = std::string(keys.string("general.architecture")) + '.';
    ModelFacts facts = fromSettings(model);
    facts.textLayers -= std::min(facts.textLayers, keys.count(prefix + "nextn_predict_layers").value_or(0));
    facts.usesMRope = keys.find(prefix + "rope.dimension_sections") != nullptr;
    if (const Value* perLayer = keys.find(prefix + "attention.head_count_kv"); perLayer && perLayer->isArray) {
        for (size_t layer = 0; layer < perLayer->size(); ++layer)
            facts.keyValueHeadsByLayer.push_back(perLayer->count(layer).value_or(0));
    }
    const Value* deepstack = keys.find("clip.vision.is_deepstack_layers");
    for (size_t layer = 0; deepstack && layer < deepstack->size(); ++layer) {
        if (deepstack->numberText(layer) == "true")
            facts.deepstackLayers.push_back(layer);
    }
    facts.projector = keys.string("clip.projector_type");
    if (facts.projector.empty())
        facts.projector = keys.string("clip.vision.projector_type");
    facts.audioProjector = keys.string("clip.audio.projector_type");
    if (const auto width = keys.count("clip.vision.embedding_length")) {
        const TensorPtr down = model.find("v.blk.0.ffn_down.weight");
        facts.hasSwappedVisionFfn =
            down && rowLength(down->data.shape) == *width && rowLength(mirrored(down->data.shape)) != *width;
    }
    return facts;
}

/// Whether layers lie beyond the declared ones, and neither the config nor a name speaks of MTP.
bool hasPlainSurplusLayers(const Model& model, const ModelFacts& facts) {
    const Json config = model.config->root();
    const auto declaresMtp = [&](const char* key) { return textModelField(config, key).count().value_or(0) > 0; };
    if (!config["transformers_version"].exists() || facts.textLayers == 0 ||
        std::ranges::any_of(mtpCountKeys, declaresMtp))
        return false;
    bool isFound = false;
    for (const TensorPtr& tensor : model.tensors) {
        const NumberedName name = cutAtNumber(tensor->name);
        const bool isSurplus =
            name.stem == facts.towers->textLayers() && std::cmp_greater_equal(name.number, facts.textLayers);
        if (tensor->name.contains("mtp") || (isSurplus && identify(tensor->name, facts).role.starts_with("nextn.")))
            return false;
        isFound = isFound || isSurplus;
    }
    return isFound;
}

ModelFacts fromConfig(const Model& model) {
    const Json config = model.config->root();
    const auto lookUp = [&](std::string_view key) { return textModelField(config, key); };
    ModelFacts facts = fromSettings(model);
    // Whisper's count is its encoder's.
    if (config["decoder_layers"].exists())
        facts.textLayers = 0;
    facts.usesMRope =
        lookUp("rope_scaling")["mrope_section"].exists() || lookUp("rope_parameters")["mrope_section"].exists();
    facts.visionHeads = config["vision_config"]["num_attention_heads"].count().value_or(0);
    facts.audioHeads = config["audio_config"]["num_attention_heads"].count().value_or(0);
    facts.deepstackLayers = countsIn(config["vision_config"]["deepstack_visual_indexes"]);
    for (const Json section : {config, config["vision_config"]}) {
        if (facts.projector.empty())
            facts.projector = projectorTypeOf(section["model_type"].string());
    }
    if (const ConverterSteps* steps = facts.rules && facts.rules->transforms ? &*facts.rules->transforms : nullptr) {
        for (const ConverterStep& step : *steps) {
            if (step.kind == ConverterStep::Kind::NormaliseColumns)
                facts.switches.emplace(step.text, lookUp(step.text).boolean().value_or(false));
        }
    }
    facts.towers = std::make_shared<TowerMap>(model, facts);
    if (hasPlainSurplusLayers(model, facts))
        facts.textLayers = 0;
    return facts;
}

JsonPtr parsedOrigin(const Model& model) {
    const auto origin = attempt([&] { return JsonDocument::parse(std::string(model.metadata().string(originKey))); });
    return origin.value_or(nullptr);
}

ModelFacts fromOrigin(Json origin) {
    ModelFacts facts;
    facts.setArchitecture(origin["architecture"].string());
    facts.projector = origin["projector"].string();
    facts.audioProjector = origin["audio_projector"].string();
    facts.isMlx = origin["mlx"].boolean().value_or(false);
    for (const Json setting : origin["switches"].children())
        facts.switches.emplace(setting.key(), setting.boolean().value_or(false));
    facts.deepstackLayers = countsIn(origin["deepstack_layers"]);
    facts.usesMRope = origin["mrope"].boolean().value_or(false);
    facts.hasSwappedVisionFfn = origin["swapped_vision_ffn"].boolean().value_or(false);
    for (const CountFact& fact : countFacts)
        facts.*fact.field = origin[fact.originKey].count().value_or(0);
    return facts;
}

} // namespace

void ModelFacts::setArchitecture(std::string_view name) {
    architecture = architectureName(name);
    rules = findArchitecture(architecture);
}

Answer ModelFacts::isSwitchedOn(std::string_view name) const {
    const auto found = switches.find(name);
    if (found == switches.end())
        return Answer::Unknown;
    return found->second ? Answer::Yes : Answer::No;
}

uint64_t ModelFacts::keyValueHeadsIn(int layer) const {
    if (layer >= 0 && layer < std::ssize(keyValueHeadsByLayer))
        return keyValueHeadsByLayer[static_cast<size_t>(layer)];
    return keyValueHeads > 0 ? keyValueHeads : heads;
}

ModelFacts ModelFacts::orElse(const ModelFacts& other) const {
    ModelFacts facts = *this;
    const auto isDescribed = [](const Architecture* description) { return description && description->transforms; };
    if (architecture.empty() || (!isDescribed(rules) && isDescribed(other.rules)))
        facts.setArchitecture(other.architecture);
    if (projector.empty())
        facts.projector = other.projector;
    if (audioProjector.empty())
        facts.audioProjector = other.audioProjector;
    if (!towers)
        facts.towers = other.towers;
    facts.switches.insert(other.switches.begin(), other.switches.end());
    if (keyValueHeadsByLayer.empty())
        facts.keyValueHeadsByLayer = other.keyValueHeadsByLayer;
    if (deepstackLayers.empty())
        facts.deepstackLayers = other.deepstackLayers;
    for (const CountFact& fact : countFacts) {
        if (facts.*fact.field == 0)
            facts.*fact.field = other.*fact.field;
    }
    facts.usesMRope = usesMRope || other.usesMRope;
    return facts;
}

ModelFacts factsOf(const Model& model) {
    ModelFacts facts = model.format == Format::Gguf ? fromGguf(model) : model.config ? fromConfig(model) : ModelFacts();
    facts.isMlx = model.adapter ? model.adapter->style == Adapter::Style::Mlx : isLaidOutForMlx(model);
    if (model.adapter && facts.architecture.empty())
        facts.setArchitecture(knownArchitectureName(model.adapter->baseClass));
    if (const JsonPtr origin = parsedOrigin(model)) {
        const ModelFacts recorded = fromOrigin(origin->root());
        facts = facts.orElse(recorded);
        facts.hasSwappedVisionFfn = facts.hasSwappedVisionFfn || recorded.hasSwappedVisionFfn;
        facts.isMlx = facts.isMlx || recorded.isMlx;
    }
    if (facts.architecture.empty() && model.voiceInfo)
        facts.setArchitecture(model.voiceInfo->root()["architecture"].string());
    return facts;
}

std::string originOf(const Model& model) {
    const ModelFacts facts = factsOf(model);
    JsonWriter json;
    json.beginObject().key("version").count(1).key("source").string(model.label());
    json.key("architecture").string(std::string_view(facts.architecture));
    json.key("projector").string(std::string_view(facts.projector));
    json.key("tokenizer").string(std::string_view(tokenizerFingerprint(model)));
    if (const Answer isTied = tyingOf(model).isTied; isTied != Answer::Unknown)
        json.key("tied").boolean(isTied == Answer::Yes);
    json.key("mrope").boolean(facts.usesMRope).key("swapped_vision_ffn").boolean(facts.hasSwappedVisionFfn);
    for (const CountFact& fact : countFacts) {
        if (facts.*fact.field > 0)
            json.key(fact.originKey).count(facts.*fact.field);
    }
    if (!facts.audioProjector.empty())
        json.key("audio_projector").string(std::string_view(facts.audioProjector));
    if (!facts.deepstackLayers.empty()) {
        json.key("deepstack_layers").beginArray();
        for (const uint64_t layer : facts.deepstackLayers)
            json.count(layer);
        json.endArray();
    }
    if (facts.isMlx)
        json.key("mlx").boolean(true);
    if (!facts.switches.empty()) {
        json.key("switches").beginObject();
        for (const auto& [name, isOn] : facts.switches)
            json.key(name).boolean(isOn);
        json.endObject();
    }
    return json.endObject().text();
}

QString sourceInOrigin(const Model& model) {
    const JsonPtr origin = parsedOrigin(model);
    return origin ? displayText(origin->root()["source"].string()) : QString();
}

std::string tokenizerFingerprint(const Model& model) {
    if (const ValuePtr tokens = vocabularyOf(model))
        return vocabularyFingerprint(*tokens);
    const JsonPtr origin = parsedOrigin(model);
    return origin ? std::string(origin->root()["tokenizer"].string()) : std::string();
}

} // namespace ws
