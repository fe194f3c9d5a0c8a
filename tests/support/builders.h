#pragma once

#include <QList>

#include <cstdint>
#include <string>
#include <vector>

/// The bytes of small model files, made from the format specifications and without the product's writers.
namespace ws::test {

using Floats = QList<float>;
using Dimensions = std::vector<uint64_t>;

struct RawTensor {
    std::string name;
    Dimensions shape; ///< row-major
    std::string type; ///< "F32", "Q4_K", or a ggml id in digits
    std::string bytes;
};

using RawTensors = std::vector<RawTensor>;

template <typename Number>
std::string littleEndian(Number number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// `first`, `first + 1`, ...
Floats sequence(uint64_t count, float first = 0);

/// `type` is F32, F16 or BF16, and holds the values exactly.
RawTensor floats(const std::string& name, const Dimensions& shape, const Floats& values,
                 const std::string& type = "F32");
RawTensor ramp(const std::string& name, const Dimensions& shape, float first = 0);
RawTensor filled(const std::string& name, const Dimensions& shape, float value, const std::string& type = "F32");

/// Values around 0 with this standard deviation.
Floats bellNoise(uint64_t count, float deviation, uint32_t seed = 1);

/// Random codes under finite scales, as Q8_0, Q4_0, Q4_K, Q2_0, IQ3_S, IQ3_XXS or NVFP4.
RawTensor quantized(const std::string& name, const Dimensions& shape, const std::string& type, uint32_t seed = 1);

struct GgufValue {
    uint32_t type = 8; ///< of the items
    bool isArray = false;
    std::vector<std::string> items; ///< strings, or little-endian numbers
    std::vector<GgufValue> arrays;
};

struct GgufKey {
    std::string name;
    GgufValue value;
};

using GgufKeys = std::vector<GgufKey>;

GgufKey textKey(const std::string& name, const std::string& text);
GgufKey countKey(const std::string& name, uint32_t count);
GgufKey tokensKey(const std::vector<std::string>& tokens);

/// `general.architecture`, and counts whose names follow "ARCHITECTURE.".
GgufKeys architectureKeys(const std::string& name, const std::vector<std::pair<std::string, uint32_t>>& counts = {});

/// The least that marks a GGUF as one for llama.cpp to run.
GgufKeys runnableKeys(const std::string& architecture = "llama");

/// The keys of part `number`, counted from 0.
GgufKeys splitKeys(uint16_t number, uint16_t parts, int32_t tensors);

struct GgufLayout {
    uint32_t version = 3;
    bool bigEndian = false; ///< of the header; tensor bytes are written as given
    uint64_t alignment = 32;
};

std::string ggufBytes(const RawTensors& tensors, const GgufKeys& keys = {}, const GgufLayout& layout = {});

/// `metadata` is JSON, or empty for none.
std::string safetensorsBytes(const RawTensors& tensors, const std::string& metadata = {});
std::string safetensorsWithHeader(const std::string& header, const std::string& data);

/// A shard index, from tensor names and the files that hold them.
std::string indexBytes(const std::vector<std::pair<std::string, std::string>>& weightMap);

/// What a clone without Git LFS has in the place of a file of `size` bytes.
std::string lfsPointerBytes(uint64_t size);

/// `description` and `shape` are Python literals, such as "'<f4'" and "(2, 3)".
std::string npyBytes(const std::string& description, const std::string& shape, const std::string& data,
                     bool fortranOrder = false, char version = 1);

} // namespace ws::test
