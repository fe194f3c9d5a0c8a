#include "core/formats/safetensors/shard_index.h"

#include "core/base/json_writer.h"
#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/shard_names.h"

#include <QDir>

#include <map>
#include <set>
#include <unordered_set>

namespace ws::safetensors {
namespace {

using WeightMap = std::map<std::string_view, std::string>;

std::string cleanName(std::string_view shard) {
    return shard.contains('/') ? QDir::cleanPath(QString::fromStdString(std::string(shard))).toStdString()
                               : std::string(shard);
}

bool staysInside(std::string_view shard) {
    const bool isAbsolute = shard.starts_with('/') || shard.contains(':');
    const bool isOdd = shard.empty() || shard.contains('\\') || shard.contains('\0');
    return !isAbsolute && !isOdd && std::ranges::count(split(shard, '/'), "..") == 0;
}

std::unordered_set<std::string_view> shardNamesIn(const JsonDocument& index) {
    std::unordered_set<std::string_view> names;
    for (const Json entry : index.root()["weight_map"].children())
        names.insert(entry.string());
    return names;
}

/// A shard's name as the component's index spells it.
std::string listedName(const Shard& shard) {
    return std::string(withoutComponent(shard.name.toStdString(), shard.component));
}

WeightMap listedMap(const ShardIndex& index) {
    WeightMap listed;
    for (const Json entry : index.json->root()["weight_map"].children())
        listed[entry.key()] = cleanName(entry.string());
    return listed;
}

struct Contents {
    WeightMap shardOf;
    uint64_t bytes = 0;
    uint64_t parameters = 0;
};

Contents contentsOf(const Model& model, const std::string& component) {
    std::vector<std::string> shardNames;
    std::ranges::transform(model.shards, std::back_inserter(shardNames), listedName);
    Contents contents;
    for (const TensorPtr& tensor : model.tensors) {
        if (model.shards[tensor->shard].component != component)
            continue;
        contents.shardOf[withoutComponent(tensor->name, component)] = shardNames[tensor->shard];
        contents.bytes += tensor->data.bytes;
        contents.parameters += tensor->data.elements();
    }
    return contents;
}

/// A sum of hashes shows that all is well without a look-up for each of many tensors.
bool haveSameDigest(const Model& model, const ShardIndex& index, const std::vector<Json>& entries,
                    const std::unordered_map<std::string_view, size_t>& shardByName) {
    const auto digestOf = [](std::string_view name, size_t shard) {
        return std::hash<std::string_view>()(name) * (2 * shard + 1);
    };
    size_t balance = 0;
    for (const Json entry : entries)
        balance += digestOf(entry.key(), shardByName.at(entry.string()));
    for (const TensorPtr& tensor : model.tensors) {
        if (model.shards[tensor->shard].component == index.component)
            balance -= digestOf(withoutComponent(tensor->name, index.component), tensor->shard);
    }
    return balance == 0;
}

} // namespace

JsonPtr readIndex(const InputFile& file) {
    const QString& path = file.path();
    JsonPtr index = readJsonFile(file);
    const Json map = index->root()["weight_map"];
    if (!map.isObject() || map.children().empty())
        fail("%1 is no usable index: its \"weight_map\" is missing or empty.", path);
    const std::unordered_set<std::string_view> shards = shardNamesIn(*index);
    verifyShardCount(path, shards.size());
    for (const std::string_view shard : shards) {
        if (!staysInside(shard))
            fail("%1 is refused: it names the shard \"%2\", which is not a path inside its folder.", path, shard);
    }
    return index;
}

QStringList shardsOf(const JsonDocument& index) {
    std::set<std::string> unique;
    for (const std::string_view shard : shardNamesIn(index))
        unique.insert(cleanName(shard));
    QStringList names;
    for (const std::string& name : unique)
        names << QString::fromStdString(name);
    return names;
}

void checkIndex(Model& model, const ShardIndex& index) {
    constexpr size_t unread = std::numeric_limits<size_t>::max();
    std::unordered_map<std::string, size_t> shardsRead;
    for (size_t shard = 0; shard < model.shards.size(); ++shard) {
        if (model.shards[shard].component == index.component)
            shardsRead.emplace(listedName(model.shards[shard]), shard);
    }
    std::unordered_map<std::string_view, size_t> shardByName;
    for (const std::string_view name : shardNamesIn(*index.json))
        shardByName[name] = shardsRead.try_emplace(cleanName(name), unread).first->second;
    const std::vector<Json> entries = index.json->root()["weight_map"].children();
    if (haveSameDigest(model, index, entries, shardByName))
        return;
    struct Listing {
        size_t shard = unread;
        bool isFound = false;
    };
    std::unordered_map<std::string_view, Listing> listed(entries.size());
    for (const Json entry : entries)
        listed[entry.key()].shard = shardByName[entry.string()];

    GroupedMessages absent;
    GroupedMessages misplaced;
    size_t found = 0;
    for (const TensorPtr& tensor : model.tensors) {
        if (model.shards[tensor->shard].component != index.component)
            continue;
        const std::string_view name = withoutComponent(tensor->name, index.component);
        const auto listing = listed.find(name);
        if (listing == listed.end())
            misplaced.add(msg("%1 omits tensors that its shards hold", index.name), name);
        else if (listing->second.shard != tensor->shard)
            misplaced.add(msg("%1 names the wrong shard for", index.name), name);
        found += listing != listed.end() && !std::exchange(listing->second.isFound, true) ? 1 : 0;
    }
    for (const Json entry : found == listed.size() ? std::span<const Json>() : entries) {
        if (const Listing& listing = listed[entry.key()]; !listing.isFound && listing.shard != unread)
            absent.add(msg("%1 lists tensors that its shards do not hold", index.name), entry.key());
    }
    report(model, Problem::Severity::MissingData, absent, Problem::Cause::Index);
    report(model, Problem::Severity::Damage, misplaced, Problem::Cause::Index);
}

std::string indexText(const Model& model, const ShardIndex& index) {
    const Contents contents = contentsOf(model, index.component);
    JsonPtr json = index.json ? index.json : JsonDocument::parse("{\n  \"metadata\": {},\n  \"weight_map\": {}\n}\n");
    const auto set = [&](Json object, std::string_view key, const std::string& value) {
        json = JsonDocument::parse(json->withMember(object, key, value));
    };

    if (!index.json || listedMap(index) != contents.shardOf) {
        std::string map = "{";
        for (const auto& [name, shard] : contents.shardOf)
            map += (map.size() > 1 ? ",\n    " : "\n    ") + jsonString(name) + ": " + jsonString(shard);
        set(json->root(), "weight_map", map + "\n  }");
        if (json->root()["metadata"]["total_parameters"].exists())
            set(json->root()["metadata"], "total_parameters", std::to_string(contents.parameters));
    }
    // transformers needs the key, even if it is empty.
    if (!json->root()["metadata"].isObject())
        set(json->root(), "metadata", "{}");
    if (json->root()["metadata"]["total_size"].count() != contents.bytes)
        set(json->root()["metadata"], "total_size", std::to_string(contents.bytes));
    return json->text();
}

} // namespace ws::safetensors
