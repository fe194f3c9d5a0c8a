#include "core/naming/facts.h"

#include "core/base/json_writer.h"
#include "core/tokenizer/vocabulary.h"

#include <array>

namespace ws {
namespace {

struct CountFact {
    uint64_t ModelFacts::* field;
    std::string_view originKey;
    std::string_view ggufKey;    ///< after "ARCHITECTURE."
    std::string_view configKeys; ///< alternatives
};

constexpr std::array<CountFact, 7> countFacts{{
    {&ModelFacts::textLayers, "text_layers", "block_count", "num_hidden_layers"},
    {&ModelFacts::width, "width", "embedding_length", "hidden_size n_embd d_model"},
    {&ModelFacts::heads, "heads", "attention.head_count", "num_attention_heads n_head"},
    {&ModelFacts::keyValueHeads, "key_value_heads", "attention.head_count_kv", "num_key_value_heads"},
    {&ModelFacts::visionHeads, "vision_heads", "vision.attention.head_count", ""},
    {&ModelFacts::rotaryDims, "rotary_dims", "rope.dimension_count", ""},
    {&ModelFacts::latentValueDims, "latent_value_dims", "attention.value_length_mla", "v_head_dim"},
}};

/// A count, or the largest of a count for each layer.
uint64_t largestCount(const Value* value) {
    uint64_t largest = 0;
    for (size_t index = 0; value && index < value->size(); ++index)
        largest = std::max(largest, value->count(index).value_or(0));
    return largest;
}

ModelFacts fromGguf(const Model& model) {
    const Metadata& keys = model.metadata();
    const std::string prefix = std::string(keys.string("general.architecture")) + '.';
    ModelFacts facts;
    facts.setArchitecture(keys.string("general.architecture"));
    for (const CountFact& fact : countFacts)
        facts.*fact.field = largestCount(keys.find(prefix + std::string(fact.ggufKey)));
    facts.textLayers -= std::min(facts.textLayers, keys.count(prefix + "nextn_predict_layers").value_or(0));
    facts.usesMRope = keys.find(prefix + "rope.dimension_sections") != nullptr;
    if (const Value* perLayer = keys.find(prefix + "attention.head_count_kv"); perLayer && perLayer->isArray) {
        for (size_t layer = 0; layer < perLayer->size(); ++layer)
            facts.keyValueHeadsByLayer.push_back(perLayer->count(layer).value_or(0));
    }
    facts.projector = keys.string("clip.projector_type");
    if (facts.projector.empty())
        facts.projector = keys.string("clip.vision.projector_type");
    if (const auto width = keys.count("clip.vision.embedding_length")) {
        const TensorPtr down = model.find("v.blk.0.ffn_down.weight");
        facts.hasSwappedVisionFfn =
            down && rowLength(down->data.shape) == *width && rowLength(mirrored(down->data.shape)) != *width;
    }
    return facts;
}

ModelFacts fromConfig(Json config) {
    const auto lookUp = [&](std::string_view key) {
        const Json inText = config["text_config"][key];
        return inText.exists() ? inText : config[key];
    };
    ModelFacts facts;
    facts.setArchitecture(lookUp("model_type").string());
    for (const CountFact& fact : countFacts) {
        for (const std::string_view key : split(fact.configKeys, ' '))
            facts.*fact.field = lookUp(key).count().value_or(facts.*fact.field);
    }
    facts.declaresOwnHead =
        config["tie_word_embeddings"].boolean() != true && lookUp("tie_word_embeddings").boolean() == false;
    // Whisper's count is its encoder's.
    if (config["decoder_layers"].exists())
        facts.textLayers = 0;
    facts.usesMRope =
        lookUp("rope_scaling")["mrope_section"].exists() || lookUp("rope_parameters")["mrope_section"].exists();
    facts.visionHeads = config["vision_config"]["num_attention_heads"].count().value_or(0);
    if (config["vision_config"]["model_type"].string() == "pixtral")
        facts.projector = "pixtral";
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

uint64_t ModelFacts::keyValueHeadsIn(int layer) const {
    if (layer >= 0 && layer < std::ssize(keyValueHeadsByLayer))
        return keyValueHeadsByLayer[static_cast<size_t>(layer)];
    return keyValueHeads > 0 ? keyValueHeads : heads;
}

ModelFacts ModelFacts::orElse(const ModelFacts& other) const {
    ModelFacts facts = *this;
    if (architecture.empty() || (!rules && other.rules))
        facts.setArchitecture(other.architecture);
    if (projector.empty())
        facts.projector = other.projector;
    if (keyValueHeadsByLayer.empty())
        facts.keyValueHeadsByLayer = other.keyValueHeadsByLayer;
    for (const CountFact& fact : countFacts) {
        if (facts.*fact.field == 0)
            facts.*fact.field = other.*fact.field;
    }
    facts.usesMRope = usesMRope || other.usesMRope;
    return facts;
}

ModelFacts factsOf(const Model& model) {
    ModelFacts facts = model.format == Format::Gguf ? fromGguf(model)
                       : model.config               ? fromConfig(model.config->root())
                                                    : ModelFacts();
    if (const JsonPtr origin = parsedOrigin(model)) {
        const ModelFacts recorded = fromOrigin(origin->root());
        facts = facts.orElse(recorded);
        facts.hasSwappedVisionFfn = facts.hasSwappedVisionFfn || recorded.hasSwappedVisionFfn;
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
    json.key("mrope").boolean(facts.usesMRope).key("swapped_vision_ffn").boolean(facts.hasSwappedVisionFfn);
    for (const CountFact& fact : countFacts) {
        if (facts.*fact.field > 0)
            json.key(fact.originKey).count(facts.*fact.field);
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
