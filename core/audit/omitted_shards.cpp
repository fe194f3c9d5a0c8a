#include "core/audit/omitted_shards.h"

#include "core/formats/detect.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/safetensors/shard_index.h"
#include "core/formats/safetensors/weight_sets.h"
#include "core/formats/shard_names.h"
#include "core/naming/paths.h"

namespace ws {
namespace {

/// The same for a tensor under any naming, so that another format's copy of the weights is not taken for a shard.
std::string placeInModel(std::string_view name, const Identity& identity) {
    if (identity.role.empty() || isOutsideDecoder(identity.tower))
        return std::string(withoutModel(name));
    return std::to_string(static_cast<int>(identity.tower)) + ' ' + identity.stack + ' ' +
           std::to_string(identity.layer) + ' ' + std::to_string(identity.expert) + ' ' + identity.role + ' ' +
           std::string(lastStepOf(name));
}

bool isCandidate(const QString& name) {
    const safetensors::WeightSet set{.key = modelNameOf(name)};
    return name.endsWith(".safetensors") && !name.contains('/') && (set.key == "model" || !set.hasStandardName());
}

} // namespace

std::vector<ModelPtr> findOmittedShards(const Checkpoint& checkpoint) {
    const Model& model = *checkpoint.model;
    if (!model.config || !model.source || std::ranges::none_of(model.otherWeights, isCandidate))
        return {};
    std::unordered_set<std::string> taken;
    for (const TensorPtr& tensor : unfolded(model.tensors))
        taken.insert(placeInModel(tensor->name, identify(tensor->name, checkpoint.facts)));

    std::vector<ModelPtr> shards;
    std::unordered_map<std::string, const Model*> holders;
    std::set<const Model*> rivals;
    for (const QString& name : model.otherWeights | std::views::filter(isCandidate)) {
        auto shard = std::make_shared<Model>(Model{.format = Format::Safetensors, .shards = {}});
        const auto read = attempt(
            [&] { safetensors::readShard(*shard, openAs(*model.source, name, Format::Safetensors), {.name = name}); });
        if (!read || shard->tensors.empty() || shard->metadata().find(originKey))
            continue;
        const bool isNamedAsShard = modelNameOf(name) == "model";
        std::vector<std::string> places;
        const auto belongs = [&](const TensorPtr& tensor) {
            const Identity identity = identify(tensor->name, checkpoint.facts);
            places.push_back(placeInModel(tensor->name, identity));
            return !taken.contains(places.back()) && !tensor->name.contains("lora_") &&
                   (isNamedAsShard || identity.family != Family::Other);
        };
        if (!std::ranges::all_of(shard->tensors, belongs))
            continue;
        for (std::string& place : places) {
            if (const Model* holder = holders.try_emplace(std::move(place), shard.get()).first->second;
                holder != shard.get())
                rivals.insert({holder, shard.get()});
        }
        shards.push_back(std::move(shard));
    }
    std::erase_if(shards, [&](const ModelPtr& shard) { return rivals.contains(shard.get()); });
    return shards;
}

QString idleIndexOf(const Model& model) {
    const QString name = "model.safetensors.index.json";
    if (!model.source || !model.otherWeights.contains(name) || model.shards.front().name != "model.safetensors")
        return {};
    const auto listed =
        attempt([&] { return safetensors::shardsOf(*safetensors::readIndex(*model.source->open(name))); });
    return listed == QStringList{"model.safetensors"} ? QString() : name;
}

} // namespace ws
