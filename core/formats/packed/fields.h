#pragma once

#include "core/codec/small_floats.h"
#include "core/model/tensor_data.h"

/// Lazy views that turn bit fields into the numbers that they stand for.
namespace ws::packed {

using CodeTable = small_floats::ByteTable;

struct Fields {
    enum class Order : uint8_t {
        Stream,          ///< lowest bits first, and on into the next word
        WholeInWords,    ///< the same, but the bits of a 32-bit word that no whole field fits are unused
        HighNibbleFirst, ///< bitsandbytes
        Awq              ///< the even fields of a word, and then the odd ones
    };

    uint64_t bits = 8; ///< 1 to 8
    Order order = Order::Stream;
    float offset = 0;                       ///< added to the unsigned field
    std::shared_ptr<const CodeTable> table; ///< if set, gives the value instead

    static Fields of(uint64_t bits, const CodeTable& staticTable);
};

/// Each row of `shape` is held by an equal share of the bytes of `words`.
TensorData fieldsAlongRows(const TensorData& words, const Shape& shape, const Fields& fields);

/// The stored form of codes that are two to a byte, the low nibble first, with nothing between their rows.
struct Nibbles {
    TensorData bytes;
    std::array<float, 16> levels{};
};

/// Null unless fieldsAlongRows() made these codes of such bytes. It lasts as long as they do.
const Nibbles* nibblesOf(const TensorData& codes);

/// Each column of `shape` is held by the same column of `words`, whose elements are 8 or 32 bits wide.
TensorData fieldsDownColumns(const TensorData& words, const Shape& shape, const Fields& fields);

/// Bytes that are powers of two, whether their dtype is U8 or F8_E8M0. Any other type is returned as it is.
TensorData exponentsAsScales(const TensorData& scales);

} // namespace ws::packed
