#include "core/edit/quantize/presets.h"

#include "core/base/error.h"

namespace ws {
namespace {

using Place = PresetMix::Place;

enum class Slot : uint8_t { Other, Head, Embeddings, Key, Value, AttentionOutput, Down };

Slot slotOf(const Identity& identity, bool isTied) {
    if (identity.tower != Tower::Text && identity.tower != Tower::Mtp)
        return Slot::Other;
    if (identity.isHead())
        return Slot::Head;
    if (identity.isTokenEmbeddings() || identity.role == "per_layer_token_embd")
        return isTied ? Slot::Head : Slot::Embeddings;
    if (hasWord("attn_v attn_qkv attn_qkv_gate attn_kv_b", identity.role))
        return Slot::Value;
    if (identity.role == "attn_k")
        return Slot::Key;
    if (identity.role == "attn_output")
        return Slot::AttentionOutput;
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

// The first row that applies decides. tests/peers/test_quantize.py compares the outcome with llama-quantize b9222.
constexpr auto upgrades = std::to_array<Upgrade>({
    {Slot::Head, "Q8_0", always},
    {Slot::Head, "MXFP4", always, "Q8_0"},
    {Slot::Head, "", hasLeanMix, "Q8_0"},
    {Slot::Head, "", always, "Q6_K"},
    {Slot::Embeddings, "TQ1_0 TQ2_0", always, "Q4_K"},

    {Slot::Key, "", hasEightExperts, "Q8_0"},
    {Slot::Value, "", hasEightExperts, "Q8_0"},
    {Slot::Value, "Q4_K_M Q5_K_M", isFavoured, "Q6_K"},
    {Slot::Value, "Q2_K Q3_K_S Q3_K_M Q4_K_S Q4_K_M", [](const Place& at) { return at.is70B; }, "Q5_K"},
    {Slot::Value, "Q2_K", hasFewKeys, "Q4_K"},
    {Slot::Value, "Q2_K", always, "Q3_K"},
    {Slot::Value, "Q3_K_M", [](const Place& at) { return at.index < 2; }, "Q5_K"},
    {Slot::Value, "Q3_K_M", always, "Q4_K"},
    {Slot::Value, "Q3_K_L", always, "Q5_K"},
    {Slot::Value, "Q4_K_S", [](const Place& at) { return at.index < 4; }, "Q5_K"},
    {Slot::Value, "IQ4_NL IQ4_XS", hasFewKeys, "Q5_K"},

    {Slot::AttentionOutput, "Q3_K_L", hasLeanMix, "Q4_K"},
    {Slot::AttentionOutput, "", hasLeanMix},
    {Slot::AttentionOutput, "Q2_K Q3_K_S Q3_K_M Q4_K_S Q4_K_M IQ4_NL IQ4_XS", hasEightExperts, "Q5_K"},
    {Slot::AttentionOutput, "", hasEightExperts},
    {Slot::AttentionOutput, "Q2_K", always, "Q3_K"},
    {Slot::AttentionOutput, "Q3_K_M", always, "Q4_K"},
    {Slot::AttentionOutput, "Q3_K_L", always, "Q5_K"},

    {Slot::Down, "Q2_K", always, "Q3_K"},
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

std::vector<Preset> listPresets() {
    constexpr std::string_view names =
        "F32 BF16 F16 Q8_0 Q6_K Q5_1 Q5_K_M Q5_K_S Q5_0 Q4_1 Q4_K_M Q4_K_S Q4_0 IQ4_NL NVFP4 "
        "IQ4_XS MXFP4 Q3_K_L Q3_K_M Q3_K_S Q2_K TQ2_0 TQ1_0 Q1_0";
    std::vector<Preset> list;
    for (const std::string_view name : split(names, ' '))
        list.push_back(Preset::named(name));
    return list;
}

} // namespace

Preset Preset::named(std::string_view name) {
    if (const Type type = findType(name))
        return {name, type, gguf::fileTypeFor(type)};
    const gguf::FileType* label = gguf::fileTypeNamed(name);
    if (!label)
        fail("The preset %1 is neither a type nor a file type.", name);
    return {name, findType(label->mainTypes), label};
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
    const bool lacksEncoder = gguf::fileTypeNamed(spelled) && spelled != "Q2_K_S" && spelled != "MXFP4_MOE";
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
    for (const Identity& identity : identities) {
        const Slot slot = slotOf(identity, m_isTied);
        layers = std::max(layers, slot == Slot::Other ? 0 : identity.layer + 1);
        if (slot == Slot::Value && identity.suffix == "weight")
            m_valueLayers.push_back(identity.layer);
    }
    std::ranges::sort(m_valueLayers);
    m_model = {.count = layers,
               .queriesPerKey = facts.heads / std::max<uint64_t>(facts.keyValueHeadsIn(0), 1),
               .experts = model.metadata().count(architecture + ".expert_count").value_or(0),
               .hasLeanMix = constraints.hasLeanMix,
               .hasImportance = hasImportance};
    if (const auto declared = model.metadata().count(architecture + ".block_count"); declared && *declared <= INT32_MAX)
        m_model.count = static_cast<int64_t>(*declared);
    // llama.cpp tells a model's size by its layers.
    m_model.is70B = constraints.layersOf70B > 0 && m_model.count == constraints.layersOf70B &&
                    (!constraints.is70BOnlyWithSharedKeys || m_model.queriesPerKey > 1);
}

Type PresetMix::typeAt(size_t position) const {
    if (m_needsEightBits[position] && m_preset.type->bitsPerWeight() < 8)
        return types::q8Zero;
    const Identity& identity = m_identities[position];
    const Slot slot = slotOf(identity, m_isTied);
    Place place = m_model;
    place.index = identity.layer;
    if (slot == Slot::Value) {
        place.index = std::ranges::lower_bound(m_valueLayers, identity.layer) - m_valueLayers.begin();
        place.count = std::ssize(m_valueLayers);
    }
    const auto* upgrade = std::ranges::find_if(upgrades, [&](const Upgrade& row) {
        return row.slot == slot && (row.presets.empty() || hasWord(row.presets, m_preset.name)) && row.applies(place);
    });
    const bool isUpgraded = m_preset.type->isBlock() && upgrade != upgrades.end() && !upgrade->type.empty();
    return isUpgraded ? findType(upgrade->type) : m_preset.type;
}

} // namespace ws
