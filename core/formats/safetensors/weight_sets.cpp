#include "core/formats/safetensors/weight_sets.h"

#include "core/base/error.h"
#include "core/formats/detect.h"
#include "core/formats/safetensors/companions.h"
#include "core/formats/safetensors/shard_index.h"
#include "core/formats/shard_names.h"

#include <QRegularExpression>

namespace ws::safetensors {
namespace {

/// In order of preference.
const QStringList& standardNames() {
    static const QStringList names{"model", "diffusion_pytorch_model", "adapter_model", "consolidated", "adapters"};
    return names;
}

qsizetype standardRank(const QString& key) {
    return standardNames().indexOf(key.section('.', 0, 0));
}

WeightSet setOfIndex(const Folder& folder, const QString& indexName) {
    const JsonPtr index = readIndex(*folder.open(indexName));
    return {modelNameOf(indexName), shardsOf(*index), indexName, index};
}

QStringList filesNamedBy(const Folder& folder, const QString& fileName, const ShardName& shard) {
    verifyShardCount(folder.pathOf(fileName), shard.count);
    if (shard.number > shard.count)
        fail("%1 is named as shard %2 of %3, so it is not known which files belong with it. Rename it.",
             folder.pathOf(fileName), shard.number, shard.count);
    QStringList files;
    for (size_t number = folder.has(shard.sibling(0)) ? 0 : 1; number <= shard.count; ++number)
        files << shard.sibling(number);
    // A set that counts from 0 has one more than its names say.
    verifyShardCount(folder.pathOf(fileName), files.size());
    return files;
}

} // namespace

bool WeightSet::hasStandardName() const {
    return standardRank(key) >= 0;
}

bool isIndexName(const QString& fileName) {
    static const QRegularExpression pattern(R"(\.safetensors(\.\w+)?\.index(\.\w+)?\.json$)",
                                            QRegularExpression::CaseInsensitiveOption);
    return pattern.match(fileName).hasMatch();
}

QStringList likelyNamesBeside(const QString& fileName) {
    const QString key = fileName.isEmpty() ? "model" : modelNameOf(fileName);
    QStringList names;
    if (fileName.isEmpty())
        names << "model.safetensors";
    if (fileName.isEmpty() || (ShardName::parse(fileName) && fileName.endsWith(".safetensors")))
        names << key + ".safetensors.index.json";
    if (standardRank(key) >= 0 && (fileName.isEmpty() || fileName.contains(".safetensors")))
        names += describingNames();
    return names;
}

QStringList weightFilesIn(const Folder& folder) {
    QStringList names = folder.filesMatching({"*.safetensors*"});
    names.removeIf(
        [](const QString& name) { return !name.endsWith(".safetensors", Qt::CaseInsensitive) && !isIndexName(name); });
    return names;
}

WeightSet setContaining(const Folder& folder, const QString& fileName) {
    if (isIndexName(fileName))
        return setOfIndex(folder, fileName);
    WeightSet set{.key = modelNameOf(fileName), .files = {fileName}};
    const auto shard = ShardName::parse(fileName);
    for (const QString& name : weightFilesIn(folder)) {
        if (!isIndexName(name))
            continue;
        const auto indexed = attempt([&] { return setOfIndex(folder, name); });
        if (indexed && indexed->files.contains(fileName))
            return *indexed;
        // A broken index of some other model is no reason to refuse this file.
        if (!indexed && shard && modelNameOf(name) == set.key)
            throw Error(indexed.error());
    }
    if (shard)
        set.files = filesNamedBy(folder, fileName, *shard);
    return set;
}

QStringList filesOfSet(const Folder& folder, const QString& key) {
    QStringList files;
    for (const QString& name : weightFilesIn(folder)) {
        if (modelNameOf(name) != key)
            continue;
        files << name;
        if (isIndexName(name))
            files += attempt([&] { return setContaining(folder, name).files; }).value_or(QStringList());
    }
    return files;
}

WeightSet mainSetOf(const Folder& folder) {
    const QStringList names = weightFilesIn(folder);
    // As the loaders do: a standard name, the plain variant, and a single file before an index before bare shards.
    const QString best = std::ranges::min(names, {}, [](const QString& name) {
        const QString key = modelNameOf(name);
        const int form = isIndexName(name) ? 1 : ShardName::parse(name) ? 2 : standardRank(key) >= 0 ? 0 : 3;
        return std::tuple(static_cast<size_t>(standardRank(key)), standardRank(key) >= 0 && key.contains('.'), form);
    });
    WeightSet set = setContaining(folder, best);
    const auto isOutside = [&](const QString& name) { return name != set.indexName && !set.files.contains(name); };
    if (!set.hasStandardName() && std::ranges::any_of(names, isOutside))
        failSeveral(folder, names);
    return set;
}

} // namespace ws::safetensors
