#include "core/formats/safetensors/folder.h"

#include "core/base/job.h"
#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/companions.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/safetensors/shard_index.h"
#include "core/formats/safetensors/weight_sets.h"
#include "core/formats/shard_names.h"

#include <map>

namespace ws::safetensors {
namespace {

using enum Problem::Severity;

/// The subfolders of a diffusers pipeline that hold safetensors.
QStringList componentsOf(const Folder& folder) {
    if (!folder.files().contains("model_index.json"))
        return {};
    QStringList names = folder.folders();
    names.removeIf([&](const QString& name) { return weightFilesIn(*folder.subfolder(name)).isEmpty(); });
    return names;
}

/// Appends a model of one shard, which nothing else refers to.
void absorb(Model& model, Model part) {
    for (TensorPtr& tensor : part.tensors) {
        std::const_pointer_cast<Tensor>(tensor)->shard = model.shards.size();
        model.tensors.push_back(std::move(tensor));
    }
    std::ranges::move(part.shards, std::back_inserter(model.shards));
    std::ranges::move(part.inputs, std::back_inserter(model.inputs));
    std::ranges::move(part.problems, std::back_inserter(model.problems));
}

void readSet(Model& model, const WeightSet& set, const QString& component) {
    const QString prefix = QString::fromStdString(componentPrefix(component.toStdString()));
    GroupedMessages absent;
    QStringList pointers;
    uint64_t pointedBytes = 0;
    // Each shard is read into a model of its own, so that all cores can parse.
    std::vector<Result<Model>> parts(set.files.size());
    Job job = runningJob();
    job.priority = Job::Priority::Interactive;
    parallelFor(parts.size(), job, [&](size_t index) {
        const Shard shard{.name = prefix + set.files[static_cast<qsizetype>(index)],
                          .component = component.toStdString()};
        parts[index] = attempt([&] {
            Model part{.shards = {}};
            model.source->throwIfUnreachable();
            // Thousands of shards may be absent, which is too many to throw for.
            if (model.source->has(shard.name))
                readShard(part, openAs(*model.source, shard.name, Format::Safetensors), shard);
            return part;
        });
    });
    model.source->throwIfUnreachable();
    for (size_t index = 0; index < parts.size(); ++index) {
        Result<Model>& read = parts[index];
        const QString name = prefix + set.files[static_cast<qsizetype>(index)];
        if (read && !read->shards.empty()) {
            absorb(model, std::move(*read));
            continue;
        }
        if (read || !model.source->has(name)) {
            absent.add(msg("Shards are missing"), name.toStdString());
            continue;
        }
        if (set.files.size() == 1 && component.isEmpty() && read.error().kind() != Error::Kind::Incomplete)
            throw Error(read.error());
        const auto size = attempt([&] { return lfsPointerSize(*model.source->open(name)); }).value_or(std::nullopt);
        if (size && set.files.size() > 1) {
            pointers << name;
            pointedBytes += *size;
        } else {
            report(model, MissingData, read.error().message());
        }
    }
    report(model, MissingData, absent, Problem::Cause::AbsentShard);
    if (!pointers.isEmpty()) {
        report(model, MissingData,
               msg("Shards in %1 are Git LFS pointers, not the real files of %2 (%3 bytes): %4. Run `git lfs pull` in "
                   "the repository.",
                   model.folder, formatBytes(pointedBytes), pointedBytes, formatList(pointers, 3)));
    }
    if (set.index) {
        model.indexes.push_back({prefix + set.indexName, component.toStdString(), set.index});
        checkIndex(model, model.indexes.back());
    } else if (set.files.size() > 1) {
        model.indexes.push_back({prefix + set.key + ".safetensors.index.json", component.toStdString(), nullptr});
        report(model, Warning,
               msg("The shards of %1 have no index, which transformers needs. An export has one.", prefix + set.key),
               Problem::Cause::Index);
    }
}

Model finish(Model model) {
    if (model.shards.empty()) {
        QStringList reasons;
        for (const Problem& problem : model.problems)
            reasons << problem.text;
        model.shards = {{}};
        if (model.isFolder)
            readCompanions(model);
        throw NoShards(reasons.mid(0, 5).join('\n'), std::move(model));
    }
    if (model.isFolder)
        readCompanions(model);
    foldPackedWeights(model);
    return model;
}

Model openSet(const FolderPtr& folder, const WeightSet& set, bool askedForFolder) {
    // A voice that happens to lie in a model's folder must not take that model's config for its own.
    const auto ownsFolder = [&] {
        const qsizetype ownFiles = set.files.size() + (set.index ? 1 : 0);
        const bool isOnlyModel =
            weightFilesIn(*folder).size() <= ownFiles && folder->filesMatching({"*.gguf", "*.bin"}).isEmpty();
        return folder->files().contains("config.json") && (set.hasStandardName() || isOnlyModel);
    };
    Model model{.format = Format::Safetensors,
                .folder = folder->path(),
                .source = folder,
                .isFolder = askedForFolder || ownsFolder(),
                .shards = {}};
    if (!model.isFolder || !set.hasStandardName())
        model.name = set.key;
    readSet(model, set, {});
    return finish(std::move(model));
}

QStringList filesOfMainSet(const Folder& folder, bool isComponent) {
    if (weightFilesIn(folder).isEmpty())
        return {};
    const auto set = attempt([&] { return mainSetOf(folder); });
    // A lone file of some other name is only a file that the user keeps there.
    const bool isModel = set && (isComponent || set->hasStandardName() || set->index);
    return isModel ? filesOfSet(folder, set->key) : QStringList();
}

} // namespace

bool holdsWeights(const Folder& folder) {
    return !weightFilesIn(folder).isEmpty() || !componentsOf(folder).isEmpty();
}

Model openFile(const FolderPtr& folder, const QString& name) {
    return openSet(folder, setContaining(*folder, name), false);
}

Model openFolder(const FolderPtr& folder) {
    const QStringList components = componentsOf(*folder);
    if (components.isEmpty())
        return openSet(folder, mainSetOf(*folder), true);

    Model model{
        .format = Format::Safetensors, .folder = folder->path(), .source = folder, .isFolder = true, .shards = {}};
    for (const QString& component : components) {
        const auto set = attempt([&] { return mainSetOf(*folder->subfolder(component)); });
        if (set)
            readSet(model, *set, component);
        else
            report(model, MissingData, set.error().message());
    }
    return finish(std::move(model));
}

QStringList weightsReplacedBy(const Model& model, const Folder& folder) {
    std::map<QString, QString> keys;
    for (const ShardIndex& index : model.indexes)
        keys.emplace(QString::fromStdString(index.component), modelNameOf(fileNameOf(index.name)));
    for (const Shard& shard : model.shards)
        keys.emplace(QString::fromStdString(shard.component), modelNameOf(fileNameOf(shard.name)));

    const QStringList components = componentsOf(folder);
    QStringList replaced;
    for (const QString& component : components + QStringList{QString()}) {
        const QString prefix = QString::fromStdString(componentPrefix(component.toStdString()));
        const FolderPtr place = folder.subfolder(component);
        QStringList names = keys.contains(component) ? filesOfSet(*place, keys[component]) : QStringList();
        // What lies beside a pipeline's components is no part of it.
        if (names.isEmpty() && (!component.isEmpty() || components.isEmpty()))
            names = filesOfMainSet(*place, !component.isEmpty());
        for (const QString& name : std::as_const(names))
            replaced << prefix + name;
    }
    return replaced;
}

} // namespace ws::safetensors
