#include "core/base/limits.h"
#include "core/formats/checks.h"
#include "core/formats/safetensors/safetensors.h"

namespace ws::safetensors {
namespace {

using enum Problem::Severity;

uint64_t headerLength(const InputFile& file) {
    const auto length = load<uint64_t>(file.readUpTo(0, 8).data());
    if (length > limits::jsonBytes)
        fail("%1 claims a header of %2 bytes, past the limit of %3.", file.path(), length, limits::jsonBytes);
    if (length > file.size() - 8) {
        failIncomplete("%1 is truncated inside its header: at least %2 bytes are missing. Download it again.",
                       file.path(), length + 8 - file.size());
    }
    return length;
}

JsonPtr readHeader(Model& model, const InputFile& file, uint64_t length) {
    std::string text = file.readUpTo(8, length);
    if (text.ends_with('\0')) {
        text.erase(text.find_last_not_of('\0') + 1);
        report(model, Warning,
               msg("The header of %1 is padded with NUL, which the safetensors library refuses.", file.name()));
    }
    const auto header = attempt([&] { return JsonDocument::parse(std::move(text)); });
    if (!header)
        fail("The header of %1 cannot be read: %2.", file.path(), header.error().message());
    return *header;
}

/// It goes by the parsed text, because an escape can spell half of a surrogate pair.
void checkUtf8(Model& model, const InputFile& file, Json header) {
    GroupedMessages messages;
    const auto check = [&](Json entry) {
        if (!isUtf8(entry.key()) || !isUtf8(entry.string()))
            messages.add(msg("The safetensors library refuses %1 for text that is not UTF-8. An export as safetensors "
                             "refuses it in a name, and writes it as escapes in metadata. The entries",
                             file.name()),
                         entry.key());
    };
    std::ranges::for_each(header.children(), check);
    std::ranges::for_each(header["__metadata__"].children(), check);
    report(model, Warning, messages);
}

void readMetadata(Model& model, Json object, Metadata& metadata) {
    GroupedMessages notStrings;
    for (const Json entry : object.children()) {
        if (!entry.isString())
            notStrings.add(msg("The safetensors library refuses metadata that is not a string; it is kept as text"),
                           entry.key());
        metadata.entries.push_back(
            {std::string(entry.key()), Value::ofString(entry.isString() ? entry.string() : entry.raw())});
    }
    report(model, Warning, notStrings);
}

std::vector<uint64_t> countsOf(Json entry, std::string_view key) {
    if (!entry[key].isArray())
        fail("it has no list \"%1\"", key);
    std::vector<uint64_t> counts;
    for (const Json item : entry[key].children()) {
        const auto count = item.count();
        if (!count)
            fail("\"%1\" holds something other than whole numbers", key);
        counts.push_back(*count);
    }
    return counts;
}

Tensor readTensor(Json entry, const FilePtr& file, uint64_t dataStart) {
    if (entry.key().size() > limits::nameBytes)
        fail("the name is longer than the limit of %1 bytes", limits::nameBytes);
    if (!entry["dtype"].isString())
        fail("it has no \"dtype\"");
    const Type type = safetensorsType(entry["dtype"].string());
    const Shape shape = countsOf(entry, "shape");
    if (shape.size() > limits::rank)
        fail("it has more than the limit of %1 dimensions", limits::rank);
    const std::vector<uint64_t> offsets = countsOf(entry, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] > largestSize - dataStart)
        fail("\"data_offsets\" is not a range");
    const auto expected = attempt([&] { return storedBytes(type, elementCount(shape)); });
    if (!expected)
        fail("its size is past the limit of 2^63");

    Tensor tensor{.name = std::string(entry.key()), .dataOrder = dataStart + offsets[0]};
    tensor.data = inFile(shape, type, offsets[1] - offsets[0], {file, tensor.dataOrder});
    if (type->kind == TypeKind::Unknown)
        tensor.whyOpaque = msg("its dtype, %1, is unknown", type->name);
    else if (!type->fitsRow(tensor.data.elements()) || *expected != tensor.data.bytes)
        tensor.whyOpaque = msg("its size does not fit its shape and dtype");
    return tensor;
}

void checkUnusedBytes(Model& model, const InputFile& file, const std::vector<Tensor>& tensors, uint64_t dataStart) {
    uint64_t unused = file.size() - dataStart;
    for (const Tensor& tensor : tensors)
        unused -= std::min(unused, tensor.data.bytes);
    if (unused > 0) {
        report(model, Warning,
               msg("%1 has %2 bytes that belong to no tensor, which the safetensors library refuses. An export drops "
                   "them.",
                   file.name(), unused));
    }
}

} // namespace

void readShard(Model& model, const FilePtr& file, Shard shard) {
    const uint64_t length = headerLength(*file);
    const JsonPtr header = readHeader(model, *file, length);
    checkUtf8(model, *file, header->root());
    std::vector<Tensor> tensors;
    GroupedMessages unlisted;
    GroupedMessages opaque;
    for (const Json entry : header->root().children()) {
        if (entry.key() == "__metadata__") {
            readMetadata(model, entry, shard.metadata);
            continue;
        }
        auto tensor = attempt([&] { return readTensor(entry, file, 8 + length); });
        if (!tensor) {
            unlisted.add(msg("An entry of %1 cannot be listed, as %2", file->name(), tensor.error().message()),
                         entry.key());
            continue;
        }
        if (!shard.component.empty())
            tensor->name.insert(0, componentPrefix(shard.component));
        if (!tensor->whyOpaque.isEmpty())
            opaque.add(msg("A tensor is kept as opaque bytes, as %1", tensor->whyOpaque), tensor->name);
        tensors.push_back(std::move(*tensor));
    }
    report(model, MissingData, unlisted);
    report(model, Damage, opaque);
    checkUnusedBytes(model, *file, tensors, 8 + length);
    model.shards.push_back(std::move(shard));
    addFileTensors(model, file, std::move(tensors));
}

} // namespace ws::safetensors
