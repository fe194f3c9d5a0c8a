#include "core/architectures/anatomy.h"
#include "core/audit/layer_runs.h"
#include "core/audit/promises.h"
#include "core/audit/rules.h"
#include "core/naming/paths.h"
#include "core/naming/tower_map.h"

namespace ws::rules {
namespace {

constexpr std::string_view readers =
    "attn_q attn_k attn_v attn_qkv attn_q_a attn_kv_a_mqa ffn_gate ffn_up ffn_gate_inp "
    "attn_norm ffn_norm ln1 ln2 output_norm";
constexpr std::string_view writers = "attn_output attn_out ffn_down";

void checkEmpty(const Entry& entry, Findings& findings) {
    const bool isWeight = hasWord("weight bias", lastStepOf(entry.name)) || !entry.identity->role.empty();
    // A model with no shared experts has them with a width of zero.
    if (!entry.tensor || entry.tensor->data.elements() > 0 || !isWeight || entry.name.contains(".shared_"))
        return;
    const Family family = entry.identity->family;
    findings
        .say(Fault, "shape",
             msg("%1: weights are empty, as when a model is saved without gathering it from its devices.",
                 familyTitle(family)),
             family)
        .tensors.push_back(entry.position);
}

/// The widths that the settings allow for the tensor's tower. None if they do not say.
std::set<uint64_t> widthsFor(const Checkpoint& checkpoint, const Entry& entry) {
    std::set<uint64_t> widths;
    const Tower tower = entry.identity->tower;
    if (checkpoint.model->format == Format::Gguf) {
        const std::string key = tower == Tower::Vision  ? "clip.vision.embedding_length"
                                : tower == Tower::Audio ? "clip.audio.embedding_length"
                                                        : checkpoint.ggufKey("embedding_length");
        widths.insert(checkpoint.model->metadata().count(key).value_or(0));
    } else if (const auto* place = checkpoint.facts.towers ? checkpoint.facts.towers->find(entry.name) : nullptr) {
        const anatomy::Part* part = place->second.part;
        const bool isText = tower == Tower::Text && place->second.tower == Tower::Text;
        const Json section = anatomy::sectionAt(checkpoint.config(), part ? part->section : checkpoint.textSection());
        for (const char* key : {"hidden_size", "d_model", "n_embd", "embed_dim", "hidden_dim"}) {
            if (isText || (part && !part->layerKey.empty()))
                widths.insert(section[key].count().value_or(0));
        }
    }
    widths.erase(0);
    return widths;
}

/// The tensors of one role in one run of layers.
struct Peers {
    std::vector<size_t> misfits;
    std::vector<size_t> transposed;
    bool someFit = false;
    uint64_t width = 0;
};

/// Whether one side of the weight is to be as long as its tower is wide.
bool meetsTheWidth(const Entry& entry) {
    const Identity& identity = *entry.identity;
    const Shape* shape = entry.shape();
    if (!shape || shape->empty() || shape->size() > 2 || elementCount(*shape) == 0 || identity.suffix != "weight" ||
        identity.tower > Tower::Audio || (identity.layer < 0 && identity.role != "output_norm"))
        return false;
    // The first layer of an audio tower may read the features themselves.
    const bool mayReadFeatures = identity.tower == Tower::Audio && identity.layer == 0;
    return hasWord(writers, identity.role) || (hasWord(readers, identity.role) && !mayReadFeatures);
}

void reportMisfits(const Checkpoint& checkpoint, Peers& peers, Findings& findings) {
    // Some architectures store all their weights transposed, or feed a kind of layer something wider.
    if (peers.someFit)
        peers.misfits.insert(peers.misfits.end(), peers.transposed.begin(), peers.transposed.end());
    const bool isListed = !peers.misfits.empty() && anatomy::isBuiltAsListed(checkpoint.config());
    for (const size_t position : peers.misfits) {
        const Identity& identity = checkpoint.identities[position];
        const Shape& shape = checkpoint.tensor(position).data.shape;
        const uint64_t side = hasWord(writers, identity.role) ? shape.front() : shape.back();
        if (findings.names("shape", position) || (!peers.someFit && side == 2 * peers.width))
            continue;
        findings
            .say(peers.someFit || (isListed && identity.tower == Tower::Text) ? Fault : Warning, "shape",
                 msg("%1: weights do not fit its width of %2.", familyTitle(identity.family), peers.width),
                 identity.family)
            .tensors.push_back(position);
    }
}

void checkWidths(const Checkpoint& checkpoint, const std::vector<Entry>& entries, Findings& findings) {
    std::map<std::pair<std::string_view, std::string_view>, Peers> groups;
    std::map<std::string_view, std::set<uint64_t>> widthsByStem;
    for (const Entry& entry : entries) {
        if (!meetsTheWidth(entry))
            continue;
        const std::string_view stem = cutAtNumber(entry.name).stem;
        const auto [known, isNew] = widthsByStem.try_emplace(stem);
        if (isNew)
            known->second = widthsFor(checkpoint, entry);
        const std::set<uint64_t>& widths = known->second;
        if (widths.empty())
            continue;
        const Shape& shape = *entry.shape();
        const bool writes = hasWord(writers, entry.identity->role);
        Peers& peers = groups[{stem, entry.identity->tail}];
        peers.width = *widths.begin();
        if (widths.contains(writes ? shape.front() : shape.back()))
            peers.someFit = true;
        else if (widths.contains(writes ? shape.back() : shape.front()))
            peers.transposed.push_back(entry.position);
        else
            peers.misfits.push_back(entry.position);
    }
    for (Peers& peers : groups | std::views::values)
        reportMisfits(checkpoint, peers, findings);
}

} // namespace

void checkShapes(const Checkpoint& checkpoint, bool withWidths, Findings& findings) {
    if (!checkpoint.isWholeModel() && !isProjectorFile(*checkpoint.model))
        return;
    const std::vector<Entry> entries = entriesOf(checkpoint);
    for (const Entry& entry : entries)
        checkEmpty(entry, findings);
    if (withWidths)
        checkWidths(checkpoint, entries, findings);
}

} // namespace ws::rules
