#include "core/formats/safetensors/shard_index.h"

#include "core/base/json_writer.h"
#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/safetensors/safetensors.h"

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

/// A shard's name as the component's index spells it.
std::string listedName(const Shard& shard) {
    return shard.name.toStdString().substr(shard.component.empty() ? 0 : shard.component.size() + 1);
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
        contents.shardOf[storedName(*tensor, component)] = shardNames[tensor->shard];
        contents.bytes += tensor->data.bytes;
        contents.parameters += tensor->data.elements();
    }
    return contents;
}

std::string jsonString(std::string_view text) {
    return JsonWriter().string(text).text();
}

} // namespace

JsonPtr readIndex(const QString& path) {
    JsonPtr index = readJsonFile(*InputFile::open(path));
    const Json map = index->root()["weight_map"];
    if (!map.isObject() || map.children().empty())
        fail("%1 is no usable index: its \"weight_map\" is missing or empty.", path);
    for (const Json entry : map.children()) {
        if (!staysInside(entry.string()))
            fail("%1 is refused: it names the shard %2, which is not a path inside its folder.", path, entry.raw());
    }
    return index;
}

QStringList shardsOf(const JsonDocument& index) {
    std::set<std::string> unique;
    for (const Json entry : index.root()["weight_map"].children())
        unique.insert(cleanName(entry.string()));
    QStringList names;
    for (const std::string& name : unique)
        names << QString::fromStdString(name);
    return names;
}

void checkIndex(Model& model, const ShardIndex& index) {
    std::unordered_set<std::string> shardsRead;
    for (const Shard& shard : model.shards) {
        if (shard.component == index.component)
            shardsRead.insert(listedName(shard));
    }
    const WeightMap listed = listedMap(index);
    const WeightMap present = contentsOf(model, index.component).shardOf;
    GroupedMessages absent;
    GroupedMessages misplaced;
    for (const auto& [name, shard] : listed) {
        const auto found = present.find(name);
        if (found == present.end() && shardsRead.contains(shard))
            absent.add(msg("%1 lists tensors that its shards do not hold", index.name), name);
        else if (found != present.end() && found->second != shard)
            misplaced.add(msg("%1 names the wrong shard for", index.name), name);
    }
    for (const auto& [name, shard] : present) {
        if (!listed.contains(name))
            misplaced.add(msg("%1 omits tensors that its shards hold", index.name), name);
    }
    report(model, Problem::Severity::MissingData, absent);
    report(model, Problem::Severity::Damage, misplaced);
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
