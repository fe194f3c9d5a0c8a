#include "core/edit/pack/pack_source.h"

#include "core/analysis/caveats.h"
#include "core/base/grouped_messages.h"
#include "core/edit/cast/voice.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/tensor_edits.h"
#include "core/edit/tensors/selection.h"
#include "core/formats/adapter/folding.h"
#include "core/formats/packed/part_names.h"
#include "core/formats/packed/quant_config.h"
#include "core/model/arithmetic.h"

namespace ws {
namespace {

bool isOfDiffusers(const Model& model) {
    return !model.components().empty() || (model.config && model.config->root()["_class_name"].exists() &&
                                           !model.config->root()["model_type"].exists());
}

std::vector<std::string> networksIn(const Model& model) {
    std::vector<std::string> components = model.components();
    std::erase_if(components,
                  [](const std::string& name) { return !name.contains("transformer") && !name.contains("unet"); });
    return components;
}

QString whyNoNetwork(const Model& model) {
    const std::vector<std::string> networks = networksIn(model);
    if (!model.components().empty() && networks.size() != 1)
        return msg("%1 has %2, and ComfyUI takes one in each file. Open the folder of the one to quantize.",
                   model.label(), counted(networks.size(), "%1 transformer or UNet", "%1 transformers or UNets"));
    const auto isMarker = [](const TensorPtr& tensor) { return tensor->name.ends_with("scaled_fp8"); };
    if (std::ranges::any_of(model.tensors, isMarker))
        return msg("%1 is in ComfyUI’s scaled FP8 already. Start from the 16-bit model.", model.label());
    return {};
}

/// What belongs to the old quantization, and would mean nothing under a new one.
QString whyOldSchemeStays(const Model& model) {
    if (const QString rotation = Caveats(model).rotation(); !rotation.isEmpty())
        return msg("its weights are rotated, by its \"%1\"", rotation);
    if (factsOf(model).isMlx)
        return msg("its weights are laid out for MLX");
    for (const TensorPtr& tensor : model.tensors) {
        const packed::PartName& part = packed::partNameOf(tensor->name);
        if (const QString reason = tensor->whyUnusable();
            !reason.isEmpty() && (tensor->packing || !tensor->whyMissing.isEmpty()))
            return msg("%1 cannot be read, as %2", tensor->name, reason);
        if (!tensor->packing &&
            (part.isProof || tensor->name.ends_with(".k_scale") || tensor->name.ends_with(".input_scale")))
            return msg("it has scales of an earlier quantization, such as %1", tensor->name);
    }
    return {};
}

} // namespace

Runtime runtimeFor(const Model& model) {
    if (isOfDiffusers(model))
        return Runtime::ComfyUi;
    if (model.config || model.findCompanion("config.json"))
        return Runtime::Vllm;
    const auto isOfNetwork = [](const TensorPtr& tensor) { return tensor->name.starts_with("model.diffusion_model."); };
    const auto isOfLanguageModel = [](const TensorPtr& tensor) {
        return std::ranges::any_of(
            std::array{"embed_tokens.", "lm_head.", "wte.", "word_embeddings.", "tok_embeddings.", "self_attn.q_proj."},
            [&](const char* piece) { return tensor->name.contains(piece) && !tensor->name.contains("blocks."); });
    };
    return std::ranges::any_of(model.tensors, isOfNetwork) || std::ranges::none_of(model.tensors, isOfLanguageModel)
               ? Runtime::ComfyUi
               : Runtime::Vllm;
}

QString whyNotPackable(const Model& model) {
    if (model.format != Format::Safetensors)
        return msg("%1 is in the %2 format. These schemes are for a Hugging Face folder or a diffusion model in "
                   "safetensors.",
                   model.label(), formatTitle(model.format));
    if (const QString missing = whyIncomplete(model); !missing.isEmpty())
        return missing;
    const auto shared = std::make_shared<const Model>(model);
    if (model.adapter || foldedIfAdapter(shared) != shared || isDelta(model))
        return msg("%1 is an adapter or a delta, and not a whole model. Fuse it into its base, and quantize that.",
                   model.label());
    if (const QString reason = whyOldSchemeStays(model); !reason.isEmpty())
        return msg("%1 cannot be quantized, as %2. Start from the 16-bit model.", model.label(), reason);
    // What holds no weights is only copied, and so need not be understood.
    for (const TensorPtr& tensor : model.tensors) {
        if (tensor->data.type->holdsWeights() && !tensor->whyOpaque.isEmpty())
            return msg("%1 cannot be quantized. %2 cannot be read, as %3.", model.label(), tensor->name,
                       tensor->whyOpaque);
    }
    if (runtimeFor(model) == Runtime::ComfyUi)
        return whyNoNetwork(model);
    if (model.config)
        return {};
    return model.findCompanion("config.json") ? model.damageNotices().join('\n')
                                              : msg("%1 has no config.json, in which loaders look for the "
                                                    "quantization. Open the folder that holds the "
                                                    "weights and the config.",
                                                    model.label());
}

Model networkOf(const Model& model, QStringList& notices) {
    Model network = model;
    if (const std::vector<std::string> networks = networksIn(model); !networks.empty()) {
        const std::string& component = networks.front();
        std::erase_if(network.tensors,
                      [&](const TensorPtr& tensor) { return model.componentOf(tensor->name) != component; });
        for (TensorPtr& tensor : network.tensors)
            tensor = changedWithParts(
                *tensor, [&](Tensor& each) { each.name = std::string(withoutComponent(each.name, component)); });
        network.metadata() = std::ranges::find(model.shards, component, &Shard::component)->metadata;
        notices << msg("Only the pipeline’s %1 is written. ComfyUI loads text encoders and autoencoders from files of "
                       "their own.",
                       component);
    }
    if (model.isFolder || model.shards.size() > 1) {
        mergeShards(network);
        network.shards.front().name = model.name + ".safetensors";
    }
    network.isFolder = false;
    network.config = nullptr;
    network.companions.clear();
    network.otherWeights.clear();
    return network;
}

Type workingTypeOf(const Model& model) {
    const Json config = model.config ? model.config->root() : Json();
    for (const Json name : {config["dtype"], config["torch_dtype"], config["text_config"]["dtype"],
                            config["text_config"]["torch_dtype"]}) {
        if (hasWord("bfloat16 float16 float32", name.string()))
            return name.string() == "bfloat16" ? types::bf16 : name.string() == "float16" ? types::f16 : types::f32;
    }
    std::map<Type, uint64_t> values{{types::bf16, 1}, {types::f16, 0}, {types::f32, 0}};
    for (const TensorPtr& tensor : model.tensors) {
        if (const auto count = values.find(tensor->storedType()); count != values.end())
            count->second += tensor->data.elements();
    }
    return std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second; })->first;
}

void unpackAll(Draft& draft, const std::vector<bool>& isPackedAgain) {
    Model& model = draft.model;
    const Type workingType = workingTypeOf(model);
    GroupedMessages notices;
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        TensorPtr& tensor = model.tensors[position];
        if (!tensor->packing)
            continue;
        const TensorData values = unrounded(tensor->data);
        if (!isPackedAgain[position] && !tensor->awaitsPacking())
            notices.add(
                msg("These are packed in the source and not in the result, so they become %1", workingType->name),
                tensor->name);
        const bool needsType = !isPackedAgain[position] && values.type == types::f32;
        tensor = withData(*tensor, needsType ? encoded(values, workingType) : values, msg("unpacked"));
    }
    removeQuantConfig(model);
    draft.notices += notices.messages();
}

} // namespace ws
