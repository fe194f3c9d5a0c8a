#include "core/edit/checkpoint/comfy_header.h"

#include "core/base/json_writer.h"
#include "core/edit/checkpoint/quant_config_edits.h"

#include <map>
#include <set>

namespace ws {
namespace {

constexpr std::string_view headerKey = "_quantization_metadata";
constexpr std::string_view networkWrapper = "model.diffusion_model.";

/// The header knows neither a pipeline's components nor, in some files, the wrapper around the network.
std::set<std::string_view> layerNamesIn(std::string_view componentName, const std::vector<std::string>& weightNames) {
    const std::string component = componentPrefix(componentName);
    std::set<std::string_view> layers;
    for (const std::string& name : weightNames) {
        if (!name.starts_with(component) || !name.ends_with(".weight"))
            continue;
        const std::string_view layer = moduleOfWeight(std::string_view(name).substr(component.size()));
        layers.insert({layer, layer.substr(layer.starts_with(networkWrapper) ? networkWrapper.size() : 0)});
    }
    return layers;
}

/// An empty new name takes a layer off the list. False if nothing changes.
bool relist(Metadata& metadata, const JsonDocument& header,
            const std::function<std::string(std::string_view)>& newNameOf) {
    std::string members;
    bool changes = false;
    for (const Json layer : header.root()["layers"].children()) {
        const std::string name = newNameOf(layer.key());
        changes = changes || name != layer.key();
        if (!name.empty())
            members.append(members.empty() ? "" : ", ").append(jsonString(name)).append(": ").append(layer.raw());
    }
    if (changes)
        metadata.setString(headerKey, header.withMember(header.root(), "layers", '{' + members + '}'));
    return changes;
}

} // namespace

QStringList unlistFromComfyHeader(Model& model, const std::vector<std::string>& weightNames) {
    QStringList notices;
    std::map<std::string, std::set<std::string_view>> layersOf; // by component, for all its shards
    for (Shard& shard : model.shards) {
        const std::string text(shard.metadata.string(headerKey));
        if (text.empty() || weightNames.empty())
            continue;
        if (!layersOf.contains(shard.component))
            layersOf[shard.component] = layerNamesIn(shard.component, weightNames);
        const auto unlessReplaced = [&layers = layersOf[shard.component]](std::string_view layer) {
            return std::string(layers.contains(layer) ? "" : layer);
        };
        const auto header = attempt([&] { return JsonDocument::parse(text); });
        if (!header || !(*header)->root()["layers"].isObject())
            notices << msg("%1 has no list of layers that can be read, so it may still call the new weights quantized.",
                           headerKey);
        else if (relist(shard.metadata, **header, unlessReplaced))
            notices << msg("The replaced layers are taken out of %1.", headerKey);
    }
    return notices;
}

void followInComfyHeader(const Model& before, Model& after) {
    if (std::ranges::none_of(after.shards,
                             [](const Shard& shard) { return shard.metadata.find(headerKey) != nullptr; }))
        return;
    const NameIndex oldPositions = indexByName(before.tensors);
    const NameIndex newPositions = indexByName(after.tensors);
    std::unordered_map<uint64_t, std::string_view> newNames;
    for (const TensorPtr& tensor : after.tensors)
        newNames[tensor->id] = tensor->name;
    for (Shard& shard : after.shards) {
        const auto newNameOf = [&](std::string_view layer) {
            for (const std::string_view wrapper : {std::string_view(), networkWrapper}) {
                const std::string name = componentPrefix(shard.component).append(wrapper).append(layer) + ".weight";
                const auto old = oldPositions.find(name);
                if (old == oldPositions.end())
                    continue;
                const auto now = newNames.find(before.tensors[old->second]->id);
                if (now == newNames.end())
                    return std::string(newPositions.contains(name) ? layer : "");
                const std::string_view moved = moduleOfWeight(withoutComponent(now->second, shard.component));
                return std::string(moved.substr(moved.starts_with(wrapper) ? wrapper.size() : 0));
            }
            return std::string(layer);
        };
        if (const auto header =
                attempt([&] { return JsonDocument::parse(std::string(shard.metadata.string(headerKey))); }))
            relist(shard.metadata, **header, newNameOf);
    }
}

void writeComfyHeader(Model& model) {
    JsonWriter json;
    json.beginObject().key("format_version").string("1.0").key("layers").beginObject();
    for (const TensorPtr& tensor : model.tensors) {
        if (!tensor->packing)
            continue;
        // Multiplying in FP8 takes a scale for the inputs, which only calibration gives.
        json.key(moduleOfWeight(tensor->name)).beginObject().key("format").string("float8_e4m3fn");
        json.key("full_precision_matrix_mult").boolean(true).endObject();
    }
    model.metadata().setString(headerKey, json.endObject().endObject().text());
}

bool isComfyCheckpoint(const Model& model) {
    return model.metadata().find(headerKey) || std::ranges::any_of(model.tensors, [](const TensorPtr& tensor) {
               return tensor->storedType()->name == "ComfyUI";
           });
}

} // namespace ws
