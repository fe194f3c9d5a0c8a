#pragma once

#include "core/codec/type.h"
#include "core/io/input_file.h"
#include "core/model/shape.h"

#include <optional>

namespace ws {

class Source;

/// The contents of a tensor, which are only read or computed when someone asks for a part of them.
struct TensorData {
    Shape shape;
    Type type = nullptr;
    uint64_t bytes = 0;
    std::shared_ptr<const Source> source;

    uint64_t elements() const { return elementCount(shape); }

    /// Stored bytes, little-endian. The range is whole blocks, and `into` is aligned for the type.
    void read(uint64_t offset, Bytes into) const;

    /// Any run of values, counted in row-major order.
    void readValues(uint64_t first, std::span<float> into) const;
};

struct FileRange {
    FilePtr file;
    uint64_t offset = 0;
};

/// How much the error in each column of a matrix counts: one row of weights, or one for each expert.
using Importance = std::shared_ptr<const std::vector<float>>;

/// Where a tensor's bytes come from: a file, or a lazy view of other tensors. Safe to read from many threads.
class Source {
public:
    virtual ~Source() = default;
    virtual void read(uint64_t offset, Bytes into) const = 0;

    /// Set when the bytes lie in a file as they are.
    virtual std::optional<FileRange> fileRange() const { return std::nullopt; }

    /// Set when the bytes are a pending encoding: the values that go into it.
    virtual std::optional<TensorData> unencoded() const { return std::nullopt; }

    /// Set when a pending encoding is weighed. It describes the tensor's inputs, so it holds for new values too.
    virtual Importance importance() const { return nullptr; }
};

/// The size of a tensor that is whole blocks. Throws on overflow.
uint64_t storedBytes(Type type, uint64_t elements);

TensorData inFile(Shape shape, Type type, uint64_t bytes, FileRange range);
TensorData inMemory(Shape shape, Type type, std::string bytes);

/// The little-endian form of big-endian data.
TensorData byteSwapped(const TensorData& data);

} // namespace ws
