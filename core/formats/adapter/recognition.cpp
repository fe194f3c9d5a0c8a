#include "core/formats/adapter/recognition.h"

#include "core/base/job.h"
#include "core/formats/adapter/keys.h"
#include "core/formats/detect.h"
#include "core/formats/safetensors/companions.h"
#include "core/formats/shard_names.h"

namespace ws::adapter {
namespace {

using Style = Adapter::Style;

template <typename Test>
bool hasName(const Model& model, const Test& test) {
    return std::ranges::any_of(model.tensors, [&](const TensorPtr& tensor) { return test(tensor->name); });
}

/// As PEFT and MLX name their files. MLX numbers its checkpoints.
bool hasAdaptersName(const Model& model) {
    static const QRegularExpression usual(R"(^(adapter_model|(\d+_)?adapters)$)");
    return usual.match(modelNameOf(fileNameOf(model.shards.front().name))).hasMatch();
}

/// A config beside several files could be that of any of them.
bool ownsConfig(const Model& model) {
    if (model.format != Format::Safetensors || !model.source)
        return false;
    const bool isThere = model.isFolder ? model.findCompanion(configName) != nullptr : model.source->has(configName);
    return isThere && (hasAdaptersName(model) ||
                       model.source->filesMatching({"*.safetensors"}).size() == std::ssize(model.shards));
}

bool isOfAdapter(std::string_view name) {
    return isFactorName(name) || !otherMethodOf(name).empty() ||
           (name.ends_with(".diff") && (name.starts_with("lora_") || name.starts_with("diffusion_model.")));
}

void readFolder(Adapter& adapter) {
    if (!adapter.stored->isFolder) {
        auto folder = std::make_shared<Model>(*adapter.stored);
        folder->isFolder = true;
        safetensors::readCompanions(*folder);
        adapter.folder = std::move(folder);
    }
    const Companion* file = adapter.folder->findCompanion(configName);
    const auto config = attempt([&] { return file ? readJsonFile(*file) : nullptr; });
    throwIfJobStopped();
    if (config && *config && (*config)->root().isObject())
        adapter.config = *config;
    else
        adapter.refusals << (config ? msg("Its %1 does not hold a JSON object.", configName)
                                    : config.error().message());
}

Style styleOf(const Model& model, const JsonPtr& config) {
    const Json root = config ? config->root() : Json();
    if (root["fine_tune_type"].exists() || root["lora_parameters"].exists() ||
        hasName(model, [](std::string_view name) { return name.ends_with(".lora_a") || name.ends_with(".lora_b"); }))
        return Style::Mlx;
    const auto isKohyas = [](std::string_view name) {
        return (name.ends_with("down.weight") && isFactorName(name)) || name.starts_with("lora_");
    };
    if (hasName(model, isKohyas))
        return Style::Diffusion;
    const bool hasPeftNames = hasName(model, [](std::string_view name) { return name.starts_with(peftPrefix); });
    const bool standsAlone = hasName(model, isOfDiffusionNetwork) || (!hasPeftNames && !hasAdaptersName(model));
    return !config && standsAlone ? Style::Diffusion : Style::Peft;
}

void judgeScale(Adapter& adapter) {
    const Model& model = *adapter.stored;
    if (adapter.style != Style::Diffusion) {
        if (!adapter.config && adapter.refusals.isEmpty())
            adapter.refusals << msg("Its %1 is missing, which holds its scale. The config belongs beside the weights, "
                                    "in a folder of their own.",
                                    configName);
        else if (adapter.config && adapter.style == Style::Peft && !adapter.config->root()["peft_type"].isString())
            adapter.refusals << msg("Its %1 has no peft_type, so it is not known what kind of adapter it is.",
                                    configName);
        return;
    }
    adapter.isScaleAssumed = !model.metadata().find("lora_adapter_metadata") && hasName(model, isFactorName) &&
                             !hasName(model, [](std::string_view name) { return name.ends_with(".alpha"); });
    if (adapter.isScaleAssumed && !adapter.config && model.source && model.source->has(configName))
        adapter.doubts << msg(
            "The %1 beside it could be another file’s, so it is ignored and the scale is taken to be 1.", configName);
    else if (adapter.isScaleAssumed &&
             hasName(model, [](std::string_view name) { return name.starts_with(peftPrefix); }))
        adapter.doubts << msg("It has PEFT’s names, but its %1 is missing, so its scale is taken to be 1.", configName);
}

} // namespace

std::optional<Adapter> recognise(const ModelPtr& model) {
    Adapter adapter{.stored = model, .folder = model};
    if (model->format == Format::Gguf && model->metadata().string("general.type") == "adapter") {
        adapter.style = Style::LlamaCpp;
        return adapter;
    }
    // Some whole models have factors among their weights.
    const bool isModel = (model->config && !hasAdaptersName(*model)) || !model->components().empty() ||
                         model->metadata().find("tokenizer.ggml.model");
    if (isModel || (!hasName(*model, isOfAdapter) && !(hasAdaptersName(*model) && ownsConfig(*model))))
        return std::nullopt;
    if (ownsConfig(*model))
        readFolder(adapter);
    adapter.style = styleOf(*model, adapter.config);
    judgeScale(adapter);
    return adapter;
}

} // namespace ws::adapter
