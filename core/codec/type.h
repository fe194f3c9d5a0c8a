#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

namespace ws {

/// What goes into an encoder.
struct Weights {
    const float* values = nullptr;
    const float* importance = nullptr; ///< null, or how much each value's error counts: finite and not negative
};

using Decoder = void(const uint8_t* blocks, float* values, size_t blockCount);
using Encoder = void(Weights weights, uint8_t* blocks, size_t blockCount);

enum class TypeKind : uint8_t { Float, Block, Integer, Complex, Packed, Unknown };

/// The multi-byte numbers of a block, which a big-endian file stores reversed. They are adjacent and equally wide.
struct SwappedFields {
    bool known = false;
    uint8_t offset = 0;
    uint8_t width = 0;
    uint8_t count = 0;
};

/// One row of the type table: a way of storing values, in any of our formats.
struct TypeInfo {
    std::string_view name;
    TypeKind kind = TypeKind::Unknown;
    uint32_t blockSize = 1; ///< values in a block
    uint32_t blockBytes = 1;
    int64_t ggmlId = -1;
    bool inSafetensors = false;
    std::string_view numpyCode; ///< "f4"; empty where numpy lacks the type
    Decoder* decode = nullptr;
    Encoder* encode = nullptr;
    float largest = std::numeric_limits<float>::max(); ///< the largest magnitude that `encode` can store
    SwappedFields swapped;
    std::string_view substitute; ///< what llama.cpp uses when a row does not fit the block; F16 if empty

    bool inGguf() const { return ggmlId >= 0; }
    bool isBlock() const { return kind == TypeKind::Block; }

    /// Whether llama.cpp only ever computes with the type, and cannot run a model that stores weights in it.
    bool isForActivations() const { return name == "Q8_1" || name == "Q8_K"; }

    /// Whether the type is too coarse to be worth running unless an importance matrix guided its encoder.
    bool needsImportance() const { return name.starts_with("IQ1") || name.starts_with("IQ2") || name == "IQ3_XXS"; }

    /// Whether the values are weights, which can be blended and converted, as opposed to indices or masks.
    bool holdsWeights() const { return kind == TypeKind::Float || kind == TypeKind::Block || kind == TypeKind::Packed; }
    bool fitsRow(uint64_t length) const { return length % blockSize == 0; }
    double bitsPerWeight() const { return 8.0 * blockBytes / blockSize; }
};

/// Types are compared by address and live as long as the program.
using Type = const TypeInfo*;

namespace types {
extern const Type f64, f32, f16, bf16, q8Zero, nvfp4, u8;
}

std::span<const TypeInfo> allTypes();

/// A type by a name that a user typed: case is ignored, `-` equals `_`, and fp16 and fp32 are accepted. Else null.
Type findType(std::string_view name);

/// The type that a file names. One that we do not know becomes a type of kind Unknown that remembers its id or name.
Type ggmlType(uint32_t id);
Type safetensorsType(std::string_view dtype);

/// The type for a code such as "f4", or null.
Type numpyType(std::string_view code);

/// Turns whole blocks from big-endian to little-endian. `type->swapped.known` must hold.
void swapBytes(Type type, std::span<uint8_t> blocks);

} // namespace ws
