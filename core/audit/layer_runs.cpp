#include "core/audit/layer_runs.h"

#include "core/architectures/settings.h"
#include "core/audit/promises.h"
#include "core/naming/paths.h"
#include "core/naming/tower_map.h"

namespace ws::rules {

const Shape* Entry::shape() const {
    if (!tensor || !tensor->whyOpaque.isEmpty())
        return nullptr;
    if (tensor->packing)
        return tensor->packing->fault.isEmpty() ? &tensor->data.shape : nullptr;
    const TypeKind kind = tensor->data.type->kind;
    return kind == TypeKind::Float || kind == TypeKind::Block ? &tensor->trueShape() : nullptr;
}

std::vector<Entry> entriesOf(const Checkpoint& checkpoint) {
    std::vector<Entry> entries;
    entries.reserve(checkpoint.identities.size() + checkpoint.absent.size());
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Tensor& tensor = checkpoint.tensor(position);
        entries.push_back({tensor.name, &checkpoint.identities[position], &tensor, position});
    }
    for (const Checkpoint::Absent& absent : checkpoint.absent)
        entries.push_back({absent.name, &absent.identity});
    return entries;
}

std::map<std::string_view, LayerRun> runsOf(std::span<const Entry> entries) {
    std::map<std::string_view, LayerRun> runs;
    for (const Entry& entry : entries) {
        // The steps of a `Sequential` are numbered too, and hold no modules.
        const NumberedName name = cutAtNumber(entry.name);
        if (name.number >= 0 && (entry.identity->layer >= 0 || name.rest.contains('.')))
            runs[name.stem][name.number].push_back(entry);
    }
    return runs;
}

LayerRun textRunOf(const Checkpoint& checkpoint, std::span<const Entry> entries) {
    auto runs = runsOf(entries);
    if (checkpoint.facts.towers && runs.contains(checkpoint.facts.towers->textLayers()))
        return std::move(runs[checkpoint.facts.towers->textLayers()]);
    LayerRun longest;
    for (auto& [stem, run] : runs) {
        if (run.begin()->second.front().identity->tower == Tower::Text && run.size() > longest.size())
            longest = std::move(run);
    }
    return longest;
}

bool isUnusedKeyOrValue(const Checkpoint& checkpoint, const Identity& identity) {
    const bool isKeyOrValue =
        hasWord("attn_k attn_v attn_k_norm attn_v_norm", identity.role) || identity.tail.ends_with(".v_norm");
    if (identity.tower != Tower::Text || identity.layer < 0 || !isKeyOrValue)
        return false;
    const bool isGguf = checkpoint.model->format == Format::Gguf;
    const uint64_t shared =
        (isGguf ? checkpoint.model->metadata().count(checkpoint.ggufKey("attention.shared_kv_layers"))
                : checkpoint.textSetting("num_kv_shared_layers").count())
            .value_or(0);
    if (shared > 0 && static_cast<uint64_t>(identity.layer) + shared >= textPromiseOf(checkpoint).layers)
        return true;
    if (const std::vector<Json> sources = checkpoint.textSetting("kv_source_layers").children();
        identity.layer < std::ssize(sources))
        return sources[static_cast<size_t>(identity.layer)].count() != static_cast<uint64_t>(identity.layer);
    if (const uint64_t factor = checkpoint.textSetting("cla_share_factor").count().value_or(0);
        factor > 1 && checkpoint.textSetting("use_cla").boolean() == true)
        return static_cast<uint64_t>(identity.layer) % factor != 0;
    // Layers with full attention may use their keys as values.
    const Value* pattern = checkpoint.model->metadata().find(checkpoint.ggufKey("attention.sliding_window_pattern"));
    const std::vector<Json> types = checkpoint.textSetting("layer_types").children();
    const auto layer = static_cast<size_t>(identity.layer);
    const bool takesKeys =
        isGguf ? shared && pattern && layer < pattern->size() && hasWord("false 0", pattern->numberText(layer))
               : checkpoint.textSetting("attention_k_eq_v").boolean() == true &&
                     (layer >= types.size() || types[layer].string() != "sliding_attention");
    return identity.role == "attn_v" && takesKeys;
}

bool followsOutline(const Checkpoint& checkpoint) {
    const Architecture* architecture = ModelSettings(*checkpoint.model).architecture();
    if (!architecture || !architecture->outline || !checkpoint.isWholeModel())
        return false;
    if (checkpoint.model->format == Format::Gguf)
        return true;
    const Json config = checkpoint.config();
    return anatomy::isBuiltAsListed(config) &&
           !hasWord(anatomy::decoderOf(config["model_type"].string())->traits, "renamed_attention") &&
           architecture->config.defaultsFor(textModelField(config, "model_type").string());
}

QString declarerOf(const Checkpoint& checkpoint) {
    return checkpoint.model->format == Format::Gguf ? msg("The metadata") : msg("The config");
}

} // namespace ws::rules
