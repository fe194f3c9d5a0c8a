#pragma once

#include "core/codec/blocks.h"

#include <limits>

/// The values of floats of eight bits and fewer.
namespace ws::small_floats {

using ByteTable = std::array<float, 256>;

constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

constexpr float powerOfTwo(int exponent) {
    return std::bit_cast<float>(exponent >= -126 ? static_cast<uint32_t>(exponent + 127) << 23
                                                 : 1U << (exponent + 149));
}

/// The value of a sign, exponent and mantissa, before any code is set aside for NaN or infinity.
constexpr float smallFloat(int code, int exponentBits, int mantissaBits, int bias) {
    const int mantissa = code & ((1 << mantissaBits) - 1);
    const int exponent = (code >> mantissaBits) & ((1 << exponentBits) - 1);
    const int significand = exponent == 0 ? mantissa : mantissa + (1 << mantissaBits);
    const float magnitude =
        static_cast<float>(significand) * powerOfTwo((exponent == 0 ? 1 : exponent) - bias - mantissaBits);
    return (code >> (exponentBits + mantissaBits) & 1) != 0 ? -magnitude : magnitude;
}

template <typename ValueOf>
constexpr ByteTable tabulate(ValueOf valueOf) {
    ByteTable table{};
    for (int code = 0; code < 256; ++code)
        table[code] = valueOf(code);
    return table;
}

constexpr ByteTable e4m3 =
    tabulate([](int code) { return (code & 0x7F) == 0x7F ? notANumber : smallFloat(code, 4, 3, 7); });
constexpr ByteTable e5m2 = tabulate([](int code) {
    if ((code & 0x7F) == 0x7C)
        return code == 0x7C ? infinity : -infinity;
    return (code & 0x7F) > 0x7C ? notANumber : smallFloat(code, 5, 2, 15);
});
constexpr ByteTable e4m3fnuz = tabulate([](int code) { return code == 0x80 ? notANumber : smallFloat(code, 4, 3, 8); });
constexpr ByteTable e5m2fnuz =
    tabulate([](int code) { return code == 0x80 ? notANumber : smallFloat(code, 5, 2, 16); });
constexpr ByteTable e8m0 = tabulate([](int code) { return code == 0xFF ? notANumber : powerOfTwo(code - 127); });
constexpr ByteTable e2m1 = tabulate([](int code) { return smallFloat(code & 15, 2, 1, 1); });

// ggml doubles the codes and halves the scales, so that the largest MXFP4 scale is finite. It has no negative zero.
alignas(16) constexpr NibbleTable doubledE2m1{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
constexpr ByteTable halvedUe4m3 =
    tabulate([](int code) { return code == 0x7F ? 0.0F : smallFloat(code & 0x7F, 4, 3, 7) / 2; });

} // namespace ws::small_floats
