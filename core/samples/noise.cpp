#include "core/model/arithmetic.h"
#include "core/samples/synthetic.h"

namespace ws::synthetic {
namespace {

/// The finaliser of SplitMix64.
uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

uint64_t seedOf(std::string_view text) {
    uint64_t seed = 1;
    for (const char letter : text)
        seed = mix(seed + static_cast<uint8_t>(letter));
    return seed;
}

void storeHalf(char* to, float value) {
    types::f16->encode({&value}, reinterpret_cast<uint8_t*>(to), 1);
}

} // namespace

TensorData noise(Shape shape, std::string_view seed, float deviation, float mean) {
    return computed(std::move(shape), [=, start = seedOf(seed)](uint64_t first, std::span<float> values) {
        // The sum of four uniform 16-bit numbers, centred and scaled to a deviation of 1.
        for (float& value : values) {
            const uint64_t bits = mix(start + first++ * 0x9E3779B97F4A7C15);
            const uint64_t sum = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
            value = mean + deviation * (static_cast<float>(sum) - 131070) / 37837;
        }
    });
}

TensorData noiseBlocks(Shape shape, std::string_view seed, Type type) {
    std::string bytes(storedBytes(type, elementCount(shape)), '\0');
    uint64_t state = seedOf(seed);
    for (char& byte : bytes)
        byte = static_cast<char>(mix(++state));
    for (size_t start = 0; start < bytes.size(); start += type->blockBytes) {
        char* block = &bytes[start];
        if (type->name == "Q6_K") {
            storeHalf(block + 208, 1.5e-5F);
            continue;
        }
        // Each offset equals its scale, in a unit that centres the codes on zero.
        storeHalf(block, 1.2e-4F);
        storeHalf(block + 2, 7.5F * 1.2e-4F);
        for (size_t i = 4; i < 8; ++i) {
            block[i + 4] = block[i];
            block[i + 8] = static_cast<char>((block[i + 8] & 15) * 17);
        }
    }
    return inMemory(std::move(shape), type, std::move(bytes));
}

} // namespace ws::synthetic
