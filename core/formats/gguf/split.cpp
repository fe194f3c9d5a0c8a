#include "core/formats/gguf/split.h"

#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/shard_names.h"

namespace ws::gguf {
namespace {

using enum Problem::Severity;

constexpr std::string_view numberKey = "split.no";
constexpr std::string_view countKey = "split.count";
constexpr std::string_view tensorCountKey = "split.tensors.count";

Model emptyModelAt(const InputFile& file) {
    return {.format = Format::Gguf, .name = modelNameOf(file.name()), .shards = {}};
}

void readPart(Model& model, const Folder& folder, const ShardName& name, size_t number, GroupedMessages& absent) {
    if (!folder.has(name.sibling(number))) {
        absent.add(msg("Shards are missing"), name.sibling(number).toStdString());
        return;
    }
    const auto read = attempt([&] { readShard(model, openAs(folder, name.sibling(number), Format::Gguf)); });
    if (!read) {
        report(model, MissingData, read.error().message());
        return;
    }
    const Metadata& keys = model.shards.back().metadata;
    if (keys.count(numberKey) != number - 1 || keys.count(countKey) != name.count)
        report(model, MissingData,
               msg("By its own keys, %1 is not part %2 of %3.", name.sibling(number), number, name.count));
}

Model openParts(const Folder& folder, const InputFile& file, const ShardName& name) {
    Model model = emptyModelAt(file);
    GroupedMessages absent;
    for (size_t number = 1; number <= name.count; ++number)
        readPart(model, folder, name, number, absent);
    report(model, MissingData, absent);
    if (model.shards.empty())
        throw Error(model.problems.front().text);
    const auto declared = model.metadata().count(tensorCountKey);
    if (model.shards.size() == name.count && declared && *declared != model.tensors.size()) {
        report(model, *declared > model.tensors.size() ? MissingData : Damage,
               msg("%1 is %2, but the shards hold %3 tensors.", tensorCountKey, *declared, model.tensors.size()));
    }
    return model;
}

} // namespace

Model open(const Folder& folder, const FilePtr& file) {
    Model model = emptyModelAt(*file);
    readShard(model, file);
    if (const uint64_t count = model.metadata().count(countKey).value_or(1); count > 1) {
        verifyShardCount(file->path(), count);
        const auto name = ShardName::parse(file->name());
        if (name && name->count == count && name->number >= 1 && name->number <= count) {
            model = openParts(folder, *file, *name);
        } else {
            report(model, MissingData,
                   msg("%1 is one of %2 shards, but the others cannot be found: their names must end like "
                       "-00001-of-%3.gguf.",
                       file->name(), count, QString::number(count).rightJustified(5, '0')));
        }
    }
    if (model.ggufVersion == 1)
        report(model, Warning, msg("This is GGUF version 1, which llama.cpp no longer loads. An export is version 3."));
    if (model.bigEndian)
        report(model, Warning,
               msg("This file is big-endian, which llama.cpp refuses on most machines. An export is little-endian."));
    for (const QString& objection : llamaCppObjections(model))
        report(model, Warning, objection);
    return model;
}

bool isLaterShardName(const QString& fileName) {
    const auto name = ShardName::parse(fileName);
    return name && name->number > 1;
}

void updateSplitKeys(Model& model) {
    for (Shard& shard : model.shards) {
        const auto declared = shard.metadata.count(tensorCountKey);
        if (declared && *declared != model.tensors.size())
            shard.metadata.set(tensorCountKey,
                               Value::ofNumber(ValueType::I32, static_cast<int32_t>(model.tensors.size())));
    }
}

void numberShards(Model& model) {
    if (model.shards.size() == 1) {
        removeSplitKeys(model.metadata());
        return;
    }
    for (size_t number = 0; number < model.shards.size(); ++number) {
        Metadata& keys = model.shards[number].metadata;
        keys.set(numberKey, Value::ofNumber(ValueType::U16, static_cast<uint16_t>(number)));
        keys.set(countKey, Value::ofNumber(ValueType::U16, static_cast<uint16_t>(model.shards.size())));
        keys.set(tensorCountKey, Value::ofNumber(ValueType::I32, static_cast<int32_t>(model.tensors.size())));
    }
}

void removeSplitKeys(Metadata& metadata) {
    for (const std::string_view key : {numberKey, countKey, tensorCountKey})
        metadata.remove(key);
}

} // namespace ws::gguf
