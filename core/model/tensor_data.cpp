#include "core/model/tensor_data.h"

#include "core/base/checked.h"
#include "core/base/job.h"
#include "core/base/scratch.h"

#include <algorithm>

namespace ws {
namespace {

class FileSource : public Source {
public:
    FileSource(FileRange range, uint64_t size) : m_range(std::move(range)), m_size(size) {}

    void read(uint64_t offset, Bytes into) const override {
        m_range.file->expect(m_range.offset, m_size);
        m_range.file->read(m_range.offset + offset, into);
    }

    std::optional<FileRange> fileRange() const override { return m_range; }

private:
    FileRange m_range;
    uint64_t m_size;
};

class MemorySource : public Source {
public:
    explicit MemorySource(std::string bytes) : m_bytes(std::move(bytes)) {}
    void read(uint64_t offset, Bytes into) const override {
        std::ranges::copy(bytesOf(m_bytes).subspan(offset, into.size()), into.begin());
    }

private:
    std::string m_bytes;
};

class SwappedSource : public Source {
public:
    explicit SwappedSource(TensorData input) : m_input(std::move(input)) {}
    void read(uint64_t offset, Bytes into) const override {
        m_input.read(offset, into);
        swapBytes(m_input.type, into);
    }

private:
    TensorData m_input;
};

} // namespace

void TensorData::read(uint64_t offset, Bytes into) const {
    if (offset > bytes || into.size() > bytes - offset)
        throw std::out_of_range("a read past the end of a tensor");
    // Every long loop over weights comes through here.
    throwIfJobStopped();
    if (!into.empty())
        source->read(offset, into);
}

void TensorData::readValues(uint64_t first, std::span<float> into) const {
    if (type == types::f32) {
        read(first * sizeof(float), writableBytes(into));
        return;
    }
    if (!type->decode)
        fail("Values of type %1 cannot be decoded.", type->name);
    const uint64_t firstBlock = first / type->blockSize;
    const uint64_t blockCount = divideRoundingUp(first + into.size(), type->blockSize) - firstBlock;
    const Scratch<uint8_t> blocks(blockCount * type->blockBytes);
    read(firstBlock * type->blockBytes, blocks.span());
    if (blockCount * type->blockSize == into.size()) {
        type->decode(blocks.data(), into.data(), blockCount);
        return;
    }
    const Scratch<float> values(blockCount * type->blockSize);
    type->decode(blocks.data(), values.data(), blockCount);
    std::copy_n(&values[first % type->blockSize], into.size(), into.data());
}

uint64_t storedBytes(Type type, uint64_t elements) {
    return checkedMultiply(elements / type->blockSize, type->blockBytes);
}

TensorData inFile(Shape shape, Type type, uint64_t bytes, FileRange range) {
    return {std::move(shape), type, bytes, std::make_shared<FileSource>(std::move(range), bytes)};
}

TensorData inMemory(Shape shape, Type type, std::string bytes) {
    const uint64_t size = bytes.size();
    return {std::move(shape), type, size, std::make_shared<MemorySource>(std::move(bytes))};
}

TensorData byteSwapped(const TensorData& data) {
    return {data.shape, data.type, data.bytes, std::make_shared<SwappedSource>(data)};
}

} // namespace ws
