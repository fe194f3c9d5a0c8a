#include "core/edit/quantize/presets.h"

#include "core/base/error.h"

namespace ws {
namespace {

using Place = PresetMix::Place;

enum class Slot : uint8_t { Other, Head, Embeddings, Query, Key, Value, AttentionOutput, GateOrUp, Down };

Slot slotOf(const Identity& identity, bool isTied) {
    if (identity.tower != Tower::Text && identity.tower != Tower::Mtp)
        return Slot::Other;
    if (identity.isHead())
        return Slot::Head;
    if (identity.isTokenEmbeddings() || identity.role == "per_layer_token_embd")
        return isTied ? Slot::Head : Slot::Embeddings;
    if (hasWord("attn_v attn_qkv attn_qkv_gate attn_kv_b", identity.role))
        return Slot::Value;
    if (identity.role == "attn_q")
        return Slot::Query;
    if (identity.role == "attn_k")
        return Slot::Key;
    if (identity.role == "attn_output")
        return Slot::AttentionOutput;
    if (identity.role.starts_with("ffn_gate") || identity.role.starts_with("ffn_up"))
        return Slot::GateOrUp;
    return identity.role.starts_with("ffn_down") ? Slot::Down : Slot::Other;
}

bool always(const Place& /*place*/) {
    return true;
}

bool isEarly(const Place& place) {
    return place.index < place.count / 8;
}

bool isVeryEarly(const Place& place) {
    return place.index < place.count / 16;
}

/// The first and last eighth, and every third layer between them.
bool isFavoured(const Place& place) {
    return isEarly(place) || place.index >= 7 * place.count / 8 || (place.index - place.count / 8) % 3 == 2;
}

bool isInner(const Place& place) {
    return !isEarly(place) && place.index < 7 * place.count / 8;
}

bool isEarlyDown(const Place& place) {
    return place.downsBefore < place.count / 8;
}

bool lacksMatrix(const Place& place) {
    return !place.hasImportance;
}

bool hasFewKeys(const Place& place) {
    return place.queriesPerKey >= 4;
}

bool hasEightExperts(const Place& place) {
    return place.experts == 8;
}

bool hasLeanMix(const Place& place) {
    return place.hasLeanMix;
}

struct Upgrade {
    Slot slot;
    std::string_view presets; ///< empty for all that quantize
    bool (*applies)(const Place&);
    std::string_view type; ///< empty for the preset's own
};

constexpr std::string_view belowThreeBits = "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ2_M";
constexpr std::string_view smallest = "IQ1_S IQ1_M IQ2_XXS IQ2_XS";

// The first row that applies decides. tests/peers/test_quantize.py compares the outcome with llama-quantize b9222.
constexpr auto upgrades = std::to_array<Upgrade>({
    {Slot::Head, "Q8_0", always},
    {Slot::Head, "MXFP4", always, "Q8_0"},
    {Slot::Head, "", hasLeanMix, "Q8_0"},
    {Slot::Head, belowThreeBits, [](const Place& at) { return at.fitsKTypes; }, "Q5_K"},
    {Slot::Head, "IQ3_XXS", [](const Place& at) { return at.fitsKTypes; }, "Q5_K"},
    {Slot::Head, "", always, "Q6_K"},
    {Slot::Embeddings, "TQ1_0 TQ2_0", always, "Q4_K"},
    {Slot::Embeddings, smallest, always, "Q2_K"},
    {Slot::Embeddings, "IQ2_S IQ2_M IQ3_XXS", always, "IQ3_S"},

    // These mixes have rules of their own, and none of the later ones.
    {Slot::Key, belowThreeBits, hasEightExperts, "Q4_K"},
    {Slot::Value, belowThreeBits, [](const Place& at) { return hasFewKeys(at) || at.experts >= 4; }, "Q4_K"},
    {Slot::Value, smallest, always, "Q2_K"},
    {Slot::Value, "IQ2_S IQ2_M", always, "IQ3_S"},
    {Slot::AttentionOutput, belowThreeBits, hasEightExperts, "Q5_K"},
    {Slot::AttentionOutput, "IQ1_S IQ1_M", always, "IQ2_XXS"},
    {Slot::AttentionOutput, "IQ2_S IQ2_M", always, "IQ3_S"},
    {Slot::Down, smallest, isEarlyDown, "Q2_K"},
    {Slot::Down, "IQ2_S IQ2_M", isEarlyDown, "IQ3_S"},

    {Slot::Query, "IQ3_XS", always, "IQ3_XXS"},
    {Slot::Query, "IQ3_XXS", always, "IQ2_S"},
    {Slot::Key, "", hasEightExperts, "Q8_0"},
    {Slot::Key, "IQ3_XS", always, "IQ3_XXS"},
    {Slot::Key, "IQ3_XXS", always, "IQ2_S"},

    {Slot::Value, "", hasEightExperts, "Q8_0"},
    {Slot::Value, "Q4_K_M Q5_K_M", isFavoured, "Q6_K"},
    {Slot::Value, "Q2_K IQ3_M Q3_K_S Q3_K_M Q4_K_S Q4_K_M", [](const Place& at) { return at.is70B; }, "Q5_K"},
    {Slot::Value, "Q2_K_S IQ3_XXS IQ3_XS IQ3_S", [](const Place& at) { return at.is70B && hasFewKeys(at); }, "Q5_K"},
    {Slot::Value, "Q2_K_S Q2_K IQ3_XXS IQ3_XS IQ3_S", hasFewKeys, "Q4_K"},
    {Slot::Value, "IQ3_XXS", lacksMatrix, "IQ3_S"},
    {Slot::Value, "IQ3_M", always, "Q4_K"},
    {Slot::Value, "Q2_K", always, "Q3_K"},
    {Slot::Value, "Q3_K_M", [](const Place& at) { return at.index < 2; }, "Q5_K"},
    {Slot::Value, "Q3_K_M", always, "Q4_K"},
    {Slot::Value, "Q3_K_L", always, "Q5_K"},
    {Slot::Value, "Q4_K_S", [](const Place& at) { return at.index < 4; }, "Q5_K"},
    {Slot::Value, "IQ4_NL IQ4_XS", hasFewKeys, "Q5_K"},

    {Slot::AttentionOutput, "Q3_K_L", hasLeanMix, "Q4_K"},
    {Slot::AttentionOutput, "", hasLeanMix},
    {Slot::AttentionOutput, "Q2_K Q3_K_S Q3_K_M Q4_K_S Q4_K_M IQ4_NL IQ4_XS", hasEightExperts, "Q5_K"},
    {Slot::AttentionOutput, "IQ3_XXS IQ3_XS IQ3_S IQ3_M", hasEightExperts, "Q5_K"},
    {Slot::AttentionOutput, "", hasEightExperts},
    {Slot::AttentionOutput, "IQ3_XXS", always, "IQ3_S"},
    {Slot::AttentionOutput, "Q2_K", always, "Q3_K"},
    {Slot::AttentionOutput, "IQ3_M Q3_K_M", always, "Q4_K"},
    {Slot::AttentionOutput, "Q3_K_L", always, "Q5_K"},

    {Slot::GateOrUp, "IQ3_XS", isInner, "IQ3_XXS"},

    {Slot::Down, "Q2_K_S IQ3_M", isEarly, "Q4_K"},
    {Slot::Down, "Q2_K", always, "Q3_K"},
    {Slot::Down, "IQ3_XXS", [](const Place& at) { return !at.hasImportance && isEarly(at); }, "Q4_K"},
    {Slot::Down, "IQ3_XXS", lacksMatrix, "Q3_K"},
    {Slot::Down, "IQ3_M", [](const Place& at) { return hasEightExperts(at) && isFavoured(at); }, "Q4_K"},
    {Slot::Down, "Q3_K_M", isVeryEarly, "Q5_K"},
    {Slot::Down, "Q3_K_M", [](const Place& at) { return !at.hasLeanMix || isFavoured(at); }, "Q4_K"},
    {Slot::Down, "Q3_K_L", hasLeanMix, "Q4_K"},
    {Slot::Down, "Q3_K_L", always, "Q5_K"},
    {Slot::Down, "Q4_K_S", [](const Place& at) { return !at.hasLeanMix && isEarly(at); }, "Q5_K"},
    {Slot::Down, "Q4_K_M", [](const Place& at) { return at.hasLeanMix && !isVeryEarly(at) && isFavoured(at); }, "Q5_K"},
    {Slot::Down, "Q4_K_M Q5_K_M", isFavoured, "Q6_K"},
    {Slot::Down, "IQ4_NL IQ4_XS", [](const Place& at) { return !at.hasImportance && isEarly(at); }, "Q5_K"},
    {Slot::Down, "Q4_0", [](const Place& at) { return at.hasImportance && isEarly(at); }, "Q4_1"},
    {Slot::Down, "Q5_0", [](const Place& at) { return at.hasImportance && isEarly(at); }, "Q5_1"},
});

struct Listing {
    std::string_view name;
    const char* group;
    const char* advice;
};

constexpr auto listings = std::to_array<Listing>({
    {"F32", "Unquantized", "Exact, and twice the size that is needed"},
    {"BF16", "Unquantized", "As most models are trained"},
    {"F16", "Unquantized", "Runs everywhere"},
    {"Q8_0", "Near lossless", "As good as the original"},
    {"Q6_K", "Near lossless", "Hard to tell from the original"},
    {"Q5_1", "Older", "Q5_K_M is better, where its rows fit"},
    {"Q5_K_M", "Balanced", "Very little loss"},
    {"Q5_K_S", "Balanced", "A little smaller than Q5_K_M"},
    {"Q5_0", "Older", "Q5_K_S is better, where its rows fit"},
    {"Q4_1", "Older", "Q4_K_M is better, where its rows fit"},
    {"Q4_K_M", "Balanced", "The usual choice"},
    {"Q4_K_S", "Balanced", "A little smaller than Q4_K_M"},
    {"Q4_0", "Older", "Fast on many processors"},
    {"IQ4_NL", "Balanced", "For rows that the K types do not fit"},
    {"NVFP4", "Special", "For GPUs that compute in FP4"},
    {"IQ4_XS", "Balanced", "The smallest with little loss"},
    {"MXFP4", "Special", "For models trained in it"},
    {"Q3_K_L", "Small", "Some loss"},
    {"Q3_K_M", "Small", "Noticeable loss"},
    {"IQ3_M", "Small", "Near Q3_K_M, and smaller"},
    {"IQ3_S", "Small", "Better than Q3_K_S, and slower"},
    {"Q3_K_S", "Small", "Clear loss, but fast"},
    {"IQ3_XS", "Small", "Clear loss"},
    {"IQ3_XXS", "Small", "The smallest with three bits"},
    {"Q2_K", "Very small", "Heavy loss, but fast"},
    {"Q2_K_S", "Very small", "A little smaller than Q2_K"},
    {"IQ2_M", "Very small", "Usable for large models"},
    {"IQ2_S", "Very small", "Heavy loss; for large models"},
    {"IQ2_XS", "Very small", "Heavier loss; for large models"},
    {"IQ2_XXS", "Very small", "For very large models"},
    {"TQ2_0", "Special", "Only for models trained as ternary"},
    {"IQ1_M", "Very small", "Severe loss; when nothing else fits"},
    {"TQ1_0", "Special", "Like TQ2_0, smaller and slower"},
    {"IQ1_S", "Very small", "The last resort"},
    {"Q1_0", "Special", "Only for models trained as binary"},
});

std::vector<Preset> listPresets() {
    std::vector<Preset> list;
    for (const Listing& listing : listings) {
        Preset& preset = list.emplace_back(Preset::named(listing.name));
        preset.group = listing.group;
        preset.advice = listing.advice;
    }
    return list;
}

/// For each tensor in `slot`, how many others come before it in llama.cpp's order: by layer, and then by name.
std::vector<int64_t> ranksIn(Slot slot, const Model& model, const std::vector<Identity>& identities) {
    std::vector<size_t> positions;
    for (size_t position = 0; position < identities.size(); ++position) {
        if (slotOf(identities[position], false) == slot && identities[position].suffix == "weight")
            positions.push_back(position);
    }
    std::ranges::sort(positions, {},
                      [&](size_t at) { return std::tie(identities[at].layer, model.tensors[at]->name); });
    std::vector<int64_t> ranks(identities.size());
    for (size_t rank = 0; rank < positions.size(); ++rank)
        ranks[positions[rank]] = static_cast<int64_t>(rank);
    return ranks;
}

} // namespace

Preset Preset::named(std::string_view name) {
    // The file type IQ2_S is mostly of the type IQ2_XS.
    if (const gguf::FileType* label = gguf::fileTypeNamed(name))
        return {name, findType(label->mainTypes.substr(0, label->mainTypes.find(' '))), label};
    const Type type = findType(name);
    if (!type)
        fail("The preset %1 is neither a type nor a file type.", name);
    return {name, type, gguf::fileTypeFor(type)};
}

std::span<const Preset> presets() {
    static const std::vector<Preset> list = listPresets();
    return list;
}

const Preset& parsePreset(std::string_view name) {
    const Type type = findType(name);
    const std::string spelled =
        type ? std::string(type->name) : displayText(name).toUpper().replace('-', '_').toStdString();
    QStringList known;
    for (const Preset& preset : presets()) {
        if (preset.name == spelled || preset.name == spelled + "_M")
            return preset;
        known << displayText(preset.name);
    }
    const bool lacksEncoder = gguf::fileTypeNamed(spelled) && spelled != "MXFP4_MOE";
    fail(lacksEncoder ? "Weightsmith has no encoder for %1. The presets are %2."
                      : "\"%1\" is not a preset. The presets are %2.",
         name, known.join(", "));
}

PresetMix::PresetMix(const Preset& preset, const Model& model, const std::vector<Identity>& identities,
                     bool hasImportance)
    : m_preset(preset), m_identities(identities), m_isTied(std::ranges::none_of(identities, &Identity::isHead)) {
    const ModelFacts facts = factsOf(model);
    const std::string architecture(model.metadata().string("general.architecture"));
    const Architecture::Constraints constraints = facts.rules ? facts.rules->constraints : Architecture::Constraints();
    for (const TensorPtr& tensor : model.tensors)
        m_needsEightBits.push_back(hasPiece(constraints.eightBitsAtLeast, tensor->name));
    int layers = 0;
    std::vector<int> valueLayers;
    for (const Identity& identity : identities) {
        const Slot slot = slotOf(identity, m_isTied);
        layers = std::max(layers, slot == Slot::Other ? 0 : identity.layer + 1);
        if (slot == Slot::Value && identity.suffix == "weight")
            valueLayers.push_back(identity.layer);
    }
    std::ranges::sort(valueLayers);
    Place common{.count = layers,
                 .queriesPerKey = facts.heads / std::max<uint64_t>(facts.keyValueHeadsIn(0), 1),
                 .experts = model.metadata().count(architecture + ".expert_count").value_or(0),
                 .hasLeanMix = constraints.hasLeanMix,
                 .hasImportance = hasImportance};
    if (const auto declared = model.metadata().count(architecture + ".block_count"); declared && *declared <= INT32_MAX)
        common.count = static_cast<int64_t>(*declared);
    // llama.cpp tells a model's size by its layers.
    common.is70B = constraints.layersOf70B > 0 && common.count == constraints.layersOf70B &&
                   (!constraints.is70BOnlyWithSharedKeys || common.queriesPerKey > 1);
    const std::vector<int64_t> downRanks = ranksIn(Slot::Down, model, identities);
    for (size_t position = 0; position < identities.size(); ++position) {
        Place& place = m_places.emplace_back(common);
        place.index = identities[position].layer;
        place.downsBefore = downRanks[position];
        place.fitsKTypes = rowLength(model.tensors[position]->data.shape) % 256 == 0;
        if (slotOf(identities[position], m_isTied) == Slot::Value) {
            place.index = std::ranges::lower_bound(valueLayers, place.index) - valueLayers.begin();
            place.count = std::ssize(valueLayers);
        }
    }
}

Type PresetMix::typeAt(size_t position) const {
    if (m_needsEightBits[position] && m_preset.type->bitsPerWeight() < 8)
        return types::q8Zero;
    const Slot slot = slotOf(m_identities[position], m_isTied);
    const Place& place = m_places[position];
    const auto* upgrade = std::ranges::find_if(upgrades, [&](const Upgrade& row) {
        return row.slot == slot && (row.presets.empty() || hasWord(row.presets, m_preset.name)) && row.applies(place);
    });
    const bool isUpgraded = m_preset.type->isBlock() && upgrade != upgrades.end() && !upgrade->type.empty();
    return isUpgraded ? findType(upgrade->type) : m_preset.type;
}

} // namespace ws
