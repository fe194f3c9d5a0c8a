#include "core/audit/files_fingerprint.h"

#include "core/analysis/pending.h"
#include "core/base/fingerprint.h"

namespace ws {
namespace {

/// Whatever the files are called, and so whatever their order.
QString fingerprintOfSet(std::vector<std::string> members) {
    std::ranges::sort(members);
    Fingerprint fingerprint;
    for (const std::string& member : members)
        fingerprint.add(member);
    return QString::fromStdString(fingerprint.text());
}

void addValueTo(Fingerprint& fingerprint, const Value& value) {
    fingerprint.add(valueTypeName(value.itemType));
    fingerprint.add(value.bytes);
    for (const ValuePtr& item : value.arrays)
        addValueTo(fingerprint, *item);
}

/// Of what it says, however an editor has spaced it and ordered its keys.
std::string fingerprintOfJson(Json json) {
    std::vector<std::string> children;
    for (const Json child : json.children())
        children.push_back(std::string(json.isObject() ? child.key() : "") + fingerprintOfJson(child));
    if (json.isObject())
        std::ranges::sort(children);
    Fingerprint fingerprint;
    if (children.empty())
        fingerprint.add(json.isString() ? json.string() : json.isObject() || json.isArray() ? "" : json.raw());
    for (const std::string& child : children)
        fingerprint.add(child);
    return fingerprint.text();
}

QString fingerprintOfHeaders(const Model& model) {
    std::vector<Fingerprint> shards(model.shards.size());
    for (size_t shard = 0; shard < shards.size(); ++shard) {
        for (const auto& [key, value] : model.shards[shard].metadata.entries) {
            shards[shard].add(key);
            addValueTo(shards[shard], *value);
        }
    }
    for (const TensorPtr& tensor : model.tensors) {
        std::vector<TensorPtr> stored = tensor->parts();
        if (!tensor->packing)
            stored.push_back(tensor);
        for (const TensorPtr& part : stored) {
            std::string line = part->name + ' ' + std::string(part->data.type->name);
            for (const uint64_t length : part->data.shape)
                line += ' ' + std::to_string(length);
            shards[tensor->shard].add(line);
        }
    }
    std::vector<std::string> members{model.config ? fingerprintOfJson(model.config->root()) : std::string()};
    std::ranges::transform(shards, std::back_inserter(members), &Fingerprint::text);
    for (const FilePtr& file : model.inputs)
        members.push_back(std::to_string(file->size()));
    return fingerprintOfSet(std::move(members));
}

QString fingerprintOfSamples(const Model& model) {
    constexpr uint64_t pieceSize = 4096;
    const uint64_t pieces = model.inputs.size() <= 8 ? 64 : 8;
    std::vector<std::string> files;
    for (const FilePtr& file : model.inputs) {
        const uint64_t last = file->size() - std::min(file->size(), pieceSize);
        Fingerprint fingerprint;
        for (uint64_t piece = 0; piece < pieces; ++piece)
            fingerprint.add(file->readUpTo(piece + 1 == pieces ? last : last / (pieces - 1) * piece, pieceSize));
        files.push_back(fingerprint.text());
    }
    return fingerprintOfSet(std::move(files));
}

} // namespace

bool hasFingerprint(const Checkpoint& checkpoint) {
    return !hasPendingChanges(*checkpoint.model) && !(checkpoint.projector && hasPendingChanges(*checkpoint.projector));
}

std::optional<FilesFingerprint> fingerprintOfFiles(const Checkpoint& checkpoint) {
    const Model& model = *checkpoint.model;
    if (!hasFingerprint(checkpoint))
        return std::nullopt;
    FilesFingerprint fingerprint{fingerprintOfHeaders(model)};
    if (!model.isRemote() && !model.inputs.empty())
        fingerprint.samples = attempt([&] { return fingerprintOfSamples(model); }).value_or(QString());
    return fingerprint;
}

} // namespace ws
