#include "core/audit/checkpoint.h"

#include "core/analysis/type_trials.h"
#include "core/architectures/anatomy.h"
#include "core/audit/omitted_shards.h"
#include "core/formats/gguf/projector_files.h"
#include "core/formats/open.h"
#include "core/formats/safetensors/companions.h"
#include "core/formats/stores/ollama.h"
#include "core/naming/paths.h"

#include <unordered_map>
#include <unordered_set>

namespace ws {
namespace {

void join(Model& model, const Model& projector) {
    for (const TensorPtr& tensor : projector.tensors) {
        auto moved = std::make_shared<Tensor>(*tensor);
        moved->shard += model.shards.size();
        model.tensors.push_back(std::move(moved));
    }
    std::vector<Metadata::Entry>& keys = model.metadata().entries;
    std::unordered_map<std::string, size_t> positionOf;
    for (size_t position = 0; position < keys.size(); ++position)
        positionOf.try_emplace(keys[position].key, position);
    for (const Metadata::Entry& entry : projector.metadata().entries) {
        if (!entry.key.starts_with("clip."))
            continue;
        const auto [known, isNew] = positionOf.try_emplace(entry.key, keys.size());
        (isNew ? keys.emplace_back() : keys[known->second]) = entry;
    }
    std::ranges::copy(projector.shards, std::back_inserter(model.shards));
    std::ranges::copy(projector.inputs, std::back_inserter(model.inputs));
    std::ranges::copy(projector.problems, std::back_inserter(model.problems));
}

Result<Model> openProjectorOf(const Model& model, const QString& file) {
    return attempt([&] {
        return model.ollama ? ollama::openLayer(model.ollama, "projector")
                            : openModel(model.source, file, Unreadable::List);
    });
}

ModelPtr findProjector(Model& model) {
    if (!model.source)
        return nullptr;
    const QStringList beside = gguf::unclaimedProjectorFilesIn(*model.source);
    const QString own = model.ollama ? model.ollama->blobsOf("projector").value(0)
                                     : gguf::projectorFileFor(*model.source, model.shards.front().name);
    if (own.isEmpty()) {
        if (!beside.isEmpty())
            model.problems.push_back(
                {Problem::Severity::Note, msg("These projector files lie beside it, but their names do not "
                                              "show that they are its own, so they are left out: %1.",
                                              formatList(beside))});
        return nullptr;
    }
    const Result<Model> projector = openProjectorOf(model, own);
    if (!projector)
        model.problems.push_back({Problem::Severity::MissingData, projector.error().message()});
    return projector ? std::make_shared<Model>(*projector) : nullptr;
}

std::vector<Checkpoint::Absent> absentFrom(const Model& model, const ModelFacts& facts) {
    std::vector<Checkpoint::Absent> absent;
    if (model.isComplete())
        return absent;
    std::unordered_set<std::string_view> present;
    for (const TensorPtr& tensor : model.tensors) {
        for (const TensorPtr& part : tensor->packing ? tensor->packing->parts : std::vector{tensor})
            present.insert(part->name);
    }
    for (const ShardIndex& index : model.indexes) {
        const std::string prefix = componentPrefix(index.component);
        for (const Json entry : (index.json ? index.json->root()["weight_map"] : Json()).children()) {
            if (const std::string name = prefix + std::string(entry.key()); !present.contains(name))
                absent.push_back({name, identify(name, facts)});
        }
    }
    return absent;
}

} // namespace

std::string_view Checkpoint::textSection() const {
    const anatomy::Decoder* decoder = anatomy::decoderOf(config()["model_type"].string());
    for (const std::string_view path :
         std::array<std::string_view, 5>{decoder ? decoder->section : "", "text_config", "llm_config",
                                         "language_config", "thinker_config.text_config"}) {
        if (!path.empty() && anatomy::sectionAt(config(), path).isObject())
            return path;
    }
    return {};
}

Json Checkpoint::textSetting(std::string_view key) const {
    const Json own = anatomy::sectionAt(config(), textSection())[key];
    return own.exists() ? own : config()[key];
}

std::string Checkpoint::pathOfTextSetting(std::string_view key) const {
    const bool isOnlyAtTop = config()[key].exists() && !anatomy::sectionAt(config(), textSection())[key].exists();
    return isOnlyAtTop ? std::string(key) : movedPath(key, {}, textSection());
}

bool Checkpoint::hasOtherVocabularyOf(uint64_t rows) const {
    return std::ranges::any_of(anatomy::sectionAt(config(), textSection()).children(), [rows](Json setting) {
        return setting.key().ends_with("_vocab_size") && setting.count() == rows;
    });
}

std::string Checkpoint::ggufKey(std::string_view setting) const {
    return std::string(model->metadata().string("general.architecture")).append(".").append(setting);
}

bool Checkpoint::isWholeModel() const {
    const Metadata& keys = model->metadata();
    const bool isDescribed = model->config || (model->format == Format::Gguf && !isProjectorFile(*model));
    return isDescribed && !model->adapter && !hasWord("adapter imatrix", keys.string("general.type")) &&
           (model->format != Format::Gguf || !keys.find(originKey));
}

std::optional<size_t> Checkpoint::find(bool (Identity::*test)() const) const {
    const auto found = std::ranges::find_if(identities, test);
    return found == identities.end() ? std::nullopt : std::optional<size_t>(found - identities.begin());
}

CheckpointPtr loadCheckpoint(const ModelPtr& model, ModelPtr projector) {
    auto joined = std::make_shared<Model>(*model);
    if (!projector)
        projector = model->pendingProjector();
    if (!projector && model->format == Format::Gguf && !isProjectorFile(*model) && !model->tensors.empty())
        projector = findProjector(*joined);
    if (projector)
        join(*joined, *projector);

    auto checkpoint =
        std::make_shared<Checkpoint>(Checkpoint{.model = joined, .projector = projector, .facts = factsOf(*joined)});
    checkpoint->identities = identifyAll(*joined, checkpoint->facts);
    checkpoint->tying = tyingOf(*joined, checkpoint->identities);
    checkpoint->absent = absentFrom(*joined, checkpoint->facts);
    checkpoint->omittedShards = findOmittedShards(*checkpoint);
    if (!checkpoint->omittedShards.empty()) {
        QStringList strangers = joined->otherWeights;
        for (const ModelPtr& shard : checkpoint->omittedShards)
            strangers.removeAll(shard->shards.front().name);
        safetensors::noteOtherWeights(*joined, strangers);
    }
    const auto readQuantConfigOf = [&](std::string_view component) {
        const auto quantConfig = attempt([&] { return quantConfigOf(*joined, component); });
        if (!quantConfig)
            joined->problems.push_back({Problem::Severity::Damage, quantConfig.error().message()});
        return quantConfig.value_or(std::nullopt);
    };
    checkpoint->quantConfig = readQuantConfigOf({});
    for (const std::string& component : joined->components()) {
        if (std::optional<QuantConfig> quantConfig = readQuantConfigOf(component))
            checkpoint->componentQuantConfigs.emplace(component, std::move(*quantConfig));
    }
    return checkpoint;
}

bool isTower(Family family) {
    return family == Family::VisionTower || family == Family::AudioTower || family == Family::Projector;
}

bool isToBePreserved(const Identity& identity) {
    return isOutsideDecoder(identity.tower);
}

bool isStoredQuantized(const Tensor& tensor, const Identity& identity) {
    const Type type = tensor.storedType();
    if (type->isBlock() || tensor.packing)
        return true;
    // Masks and tables of positions are integers too.
    return identity.suffix == "weight" &&
           (isQuantized(type) || (type->kind == TypeKind::Integer && tensor.name.ends_with("weight")));
}

} // namespace ws
