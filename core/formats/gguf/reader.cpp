#include "core/base/limits.h"
#include "core/formats/checks.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/header_cursor.h"

#include <ranges>

namespace ws::gguf {
namespace {

using enum Problem::Severity;

struct Record {
    std::string name;
    Shape shape;
    Type type = nullptr;
    uint64_t offset = 0;
};

Record readRecord(HeaderCursor& cursor) {
    Record record{.name = cursor.name()};
    record.shape.resize(cursor.limited(cursor.number<uint32_t>(), limits::rank, "dimensions for a tensor"));
    for (uint64_t& dimension : std::views::reverse(record.shape))
        dimension = cursor.size();
    record.type = ggmlType(cursor.number<uint32_t>());
    record.offset = cursor.number<uint64_t>();
    return record;
}

/// Turns records into tensors once the start of the data is known.
class Placer {
public:
    Placer(FilePtr file, const std::vector<Record>& records, uint64_t dataStart, bool bigEndian)
        : m_file(std::move(file)), m_dataStart(dataStart), m_bigEndian(bigEndian) {
        for (const Record& record : records)
            m_offsets.push_back(record.offset);
        std::ranges::sort(m_offsets);
    }

    Tensor place(const Record& record) const {
        const uint64_t elements = elementCount(record.shape);
        Tensor tensor{.name = record.name, .dataOrder = checkedAdd(m_dataStart, record.offset)};
        if (record.type->kind == TypeKind::Unknown)
            tensor.whyOpaque = msg("its type id, %1, is unknown", record.type->ggmlId);
        else if (!record.type->fitsRow(rowLength(record.shape)))
            tensor.whyOpaque = msg("its rows are not whole blocks of %1", record.type->name);

        const uint64_t bytes = elements == 0                ? 0
                               : tensor.whyOpaque.isEmpty() ? storedBytes(record.type, elements)
                                                            : roomAfter(record.offset);
        tensor.data = inFile(record.shape, record.type, bytes, {m_file, tensor.dataOrder});
        if (m_bigEndian && record.type->swapped.known && tensor.whyOpaque.isEmpty())
            tensor.data = byteSwapped(tensor.data);
        else if (m_bigEndian)
            tensor.whyMissing = msg("big-endian %1 has no agreed layout, so it cannot be converted", record.type->name);
        return tensor;
    }

private:
    /// A tensor of unknown size owns everything up to the next one, and at least one byte.
    uint64_t roomAfter(uint64_t offset) const {
        const auto next = std::ranges::upper_bound(m_offsets, offset);
        const uint64_t end = next != m_offsets.end() ? *next : m_file->size() - std::min(m_dataStart, m_file->size());
        return end > offset ? std::min(end - offset, largestSize) : 1;
    }

    FilePtr m_file;
    uint64_t m_dataStart;
    bool m_bigEndian;
    std::vector<uint64_t> m_offsets;
};

std::vector<Tensor> placeAll(Model& model, const Placer& placer, const std::vector<Record>& records) {
    std::vector<Tensor> tensors;
    GroupedMessages unreadable;
    for (const Record& record : records) {
        auto tensor = attempt([&] { return placer.place(record); });
        if (!tensor) {
            unreadable.add(msg("A size or offset is past the limit of 2^63, so these tensors are not listed"),
                           record.name);
            continue;
        }
        if (!tensor->whyMissing.isEmpty())
            unreadable.add(msg("These tensors cannot be read, as %1", tensor->whyMissing), record.name);
        tensors.push_back(std::move(*tensor));
    }
    report(model, MissingData, unreadable);
    return tensors;
}

bool isPackedInOrder(const std::vector<Tensor>& tensors, uint64_t dataStart, uint64_t alignment) {
    uint64_t expected = dataStart;
    for (const Tensor& tensor : tensors) {
        if (tensor.dataOrder != expected)
            return false;
        expected += divideRoundingUp(tensor.data.bytes, alignment) * alignment;
    }
    return true;
}

} // namespace

uint64_t alignmentOf(const Metadata& metadata) {
    constexpr uint64_t usual = 32;
    const Value* value = metadata.find("general.alignment");
    if (!value)
        return usual;
    const uint64_t alignment = value->isArray ? 0 : value->count().value_or(0);
    if (alignment > limits::alignment)
        fail("general.alignment is %1, past the limit of %2.", alignment, limits::alignment);
    return alignment == 0 ? usual : alignment;
}

void readShard(Model& model, const FilePtr& file) {
    HeaderCursor cursor(*file);
    const uint64_t tensorCount = cursor.limited(cursor.size(), limits::tensors, "tensors");
    const uint64_t keyCount = cursor.limited(cursor.size(), limits::keys, "keys");
    Shard shard{.name = file->name()};
    for (uint64_t i = 0; i < keyCount; ++i) {
        std::string key = cursor.name();
        shard.metadata.entries.push_back({std::move(key), cursor.value()});
    }
    std::vector<Record> records;
    // No room is reserved, as the count may be a lie.
    while (records.size() < tensorCount)
        records.push_back(readRecord(cursor));

    const auto alignment = attempt([&] { return alignmentOf(shard.metadata); });
    if (!alignment)
        fail("%1 is damaged: %2", file->path(), alignment.error().message());
    const uint64_t dataStart = roundUp(cursor.position(), *alignment);
    std::vector<Tensor> tensors = placeAll(model, Placer(file, records, dataStart, cursor.bigEndian()), records);
    if (!isPackedInOrder(tensors, dataStart, *alignment)) {
        report(model, Warning,
               msg("The tensors of %1 have gaps or are out of order, which llama.cpp refuses. An export packs them.",
                   file->name()));
    }
    model.ggufVersion = cursor.version();
    model.bigEndian = cursor.bigEndian();
    model.shards.push_back(std::move(shard));
    addFileTensors(model, file, std::move(tensors));
}

} // namespace ws::gguf
