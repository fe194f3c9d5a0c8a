#include "core/edit/checkpoint/comfy_header.h"

#include "core/base/json_writer.h"
#include "core/edit/checkpoint/quant_config_edits.h"

#include <map>
#include <set>

namespace ws {
namespace {

constexpr std::string_view headerKey = "_quantization_metadata";

/// The header knows neither a pipeline's components nor, in some files, the wrapper around the network.
std::set<std::string_view> layerNamesIn(std::string_view componentName, const std::vector<std::string>& weightNames) {
    constexpr std::string_view wrapper = "model.diffusion_model.";
    const std::string component = componentPrefix(componentName);
    std::set<std::string_view> layers;
    for (const std::string& name : weightNames) {
        if (!name.starts_with(component) || !name.ends_with(".weight"))
            continue;
        const std::string_view layer = moduleOfWeight(std::string_view(name).substr(component.size()));
        layers.insert({layer, layer.substr(layer.starts_with(wrapper) ? wrapper.size() : 0)});
    }
    return layers;
}

/// False if it lists none of them.
bool unlist(Metadata& metadata, const JsonDocument& header, const std::set<std::string_view>& layers) {
    std::vector<Json> kept = header.root()["layers"].children();
    if (std::erase_if(kept, [&](Json layer) { return layers.contains(layer.key()); }) == 0)
        return false;
    std::string members;
    for (const Json layer : kept) {
        members.append(members.empty() ? "" : ", ").append(jsonString(layer.key()));
        members.append(": ").append(layer.raw());
    }
    metadata.setString(headerKey, header.withMember(header.root(), "layers", '{' + members + '}'));
    return true;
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
        const auto header = attempt([&] { return JsonDocument::parse(text); });
        if (!header || !(*header)->root()["layers"].isObject())
            notices << msg("%1 has no list of layers that can be read, so it may still call the new weights quantized.",
                           headerKey);
        else if (unlist(shard.metadata, **header, layersOf[shard.component]))
            notices << msg("The replaced layers are taken out of %1.", headerKey);
    }
    return notices;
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
