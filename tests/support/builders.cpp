#include "tests/support/builders.h"

#include <QFloat16>
#include <QRandomGenerator>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <ranges>

namespace ws::test {
namespace {

uint64_t product(const Dimensions& shape) {
    return std::accumulate(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
}

void pad(std::string& bytes, uint64_t multiple, char filler = '\0') {
    bytes.resize((bytes.size() + multiple - 1) / multiple * multiple, filler);
}

uint32_t ggmlId(const std::string& type) {
    static const std::map<std::string, uint32_t> ids{{"F32", 0},    {"F16", 1},      {"Q4_0", 2}, {"Q8_0", 8},
                                                     {"Q4_K", 12},  {"IQ3_S", 21},   {"I32", 26}, {"BF16", 30},
                                                     {"NVFP4", 40}, {"IQ3_XXS", 18}, {"Q2_0", 42}};
    return ids.contains(type) ? ids.at(type) : static_cast<uint32_t>(std::stoul(type));
}

struct GgufHeader {
    GgufLayout layout;
    std::string bytes = "GGUF";

    void number(std::string item) {
        if (layout.bigEndian)
            std::ranges::reverse(item);
        bytes += item;
    }

    void u32(uint64_t value) { number(littleEndian(static_cast<uint32_t>(value))); }
    void size(uint64_t value) { number(littleEndian(value).substr(0, layout.version == 1 ? 4 : 8)); }

    void string(const std::string& text) {
        size(text.size());
        bytes += text;
    }

    void items(const GgufValue& value) {
        u32(value.type);
        if (value.isArray)
            size(value.items.size() + value.arrays.size());
        for (const std::string& item : value.items) {
            if (value.type == 8)
                string(item);
            else
                number(item);
        }
        for (const GgufValue& array : value.arrays)
            items(array);
    }
};

} // namespace

Floats sequence(uint64_t count, float first) {
    Floats values(static_cast<qsizetype>(count));
    std::iota(values.begin(), values.end(), first);
    return values;
}

RawTensor floats(const std::string& name, const Dimensions& shape, const Floats& values, const std::string& type) {
    RawTensor tensor{name, shape, type};
    for (const float value : values)
        tensor.bytes +=
            type == "F16" ? littleEndian(qfloat16(value)) : littleEndian(value).substr(type == "BF16" ? 2 : 0);
    return tensor;
}

RawTensor ramp(const std::string& name, const Dimensions& shape, float first) {
    return floats(name, shape, sequence(product(shape), first));
}

RawTensor filled(const std::string& name, const Dimensions& shape, float value, const std::string& type) {
    return floats(name, shape, Floats(static_cast<qsizetype>(product(shape)), value), type);
}

RawTensor quantized(const std::string& name, const Dimensions& shape, const std::string& type, uint32_t seed) {
    struct Block {
        uint64_t values;
        std::string scales;
        size_t codeBytes;
    };
    const std::string half = littleEndian(qfloat16(0.5F));
    const std::map<std::string, Block> blocks{{"Q8_0", {32, half, 32}},
                                              {"Q4_0", {32, half, 16}},
                                              {"Q4_K", {256, half + half, 140}},
                                              {"IQ3_S", {256, half, 108}},
                                              {"IQ3_XXS", {256, half, 96}},
                                              {"Q2_0", {64, half, 16}},
                                              {"NVFP4", {64, std::string(4, 0x38), 32}}};
    const Block& block = blocks.at(type);
    QRandomGenerator random(seed);
    RawTensor tensor{name, shape, type};
    for (uint64_t done = 0; done < product(shape); done += block.values) {
        tensor.bytes += block.scales;
        std::generate_n(std::back_inserter(tensor.bytes), block.codeBytes,
                        [&] { return static_cast<char>(random.bounded(256)); });
    }
    return tensor;
}

GgufKey textKey(const std::string& name, const std::string& text) {
    return {name, {.items = {text}}};
}

GgufKey countKey(const std::string& name, uint32_t count) {
    return {name, {.type = 4, .items = {littleEndian(count)}}};
}

GgufKey tokensKey(const std::vector<std::string>& tokens) {
    return {"tokenizer.ggml.tokens", {.isArray = true, .items = tokens}};
}

GgufKeys architectureKeys(const std::string& name, const std::vector<std::pair<std::string, uint32_t>>& counts) {
    GgufKeys keys{textKey("general.architecture", name)};
    const std::string prefix = name + '.';
    for (const auto& [key, count] : counts)
        keys.push_back(countKey(prefix + key, count));
    return keys;
}

GgufKeys runnableKeys(const std::string& architecture) {
    return {textKey("general.architecture", architecture), textKey("tokenizer.ggml.model", "llama")};
}

Floats bellNoise(uint64_t count, float deviation, uint32_t seed) {
    std::mt19937 generator(seed);
    std::normal_distribution<float> bell(0, deviation);
    Floats values(static_cast<qsizetype>(count));
    std::ranges::generate(values, [&] { return bell(generator); });
    return values;
}

GgufKeys splitKeys(uint16_t number, uint16_t parts, int32_t tensors) {
    return {{"split.no", {.type = 2, .items = {littleEndian(number)}}},
            {"split.count", {.type = 2, .items = {littleEndian(parts)}}},
            {"split.tensors.count", {.type = 5, .items = {littleEndian(tensors)}}}};
}

std::string ggufBytes(const RawTensors& tensors, const GgufKeys& keys, const GgufLayout& layout) {
    GgufHeader header{layout};
    header.u32(layout.version);
    header.size(tensors.size());
    header.size(keys.size());
    for (const GgufKey& key : keys) {
        header.string(key.name);
        if (key.value.isArray)
            header.u32(9);
        header.items(key.value);
    }
    std::string data;
    for (const RawTensor& tensor : tensors) {
        header.string(tensor.name);
        header.u32(tensor.shape.size());
        for (const uint64_t dimension : std::views::reverse(tensor.shape))
            header.size(dimension);
        header.u32(ggmlId(tensor.type));
        header.number(littleEndian<uint64_t>(data.size()));
        data += tensor.bytes;
        pad(data, layout.alignment);
    }
    pad(header.bytes, layout.alignment);
    return header.bytes + data;
}

std::string safetensorsBytes(const RawTensors& tensors, const std::string& metadata) {
    QStringList entries;
    if (!metadata.empty())
        entries << QString::fromStdString("\"__metadata__\":" + metadata);
    std::string data;
    for (const RawTensor& tensor : tensors) {
        QStringList shape;
        for (const uint64_t dimension : tensor.shape)
            shape << QString::number(dimension);
        entries << QString(R"("%1":{"dtype":"%2","shape":[%3],"data_offsets":[%4,%5]})")
                       .arg(tensor.name.c_str(), tensor.type.c_str(), shape.join(','), QString::number(data.size()),
                            QString::number(data.size() + tensor.bytes.size()));
        data += tensor.bytes;
    }
    std::string header = '{' + entries.join(',').toStdString() + '}';
    pad(header, 8, ' ');
    return safetensorsWithHeader(header, data);
}

std::string safetensorsWithHeader(const std::string& header, const std::string& data) {
    return littleEndian<uint64_t>(header.size()) + header + data;
}

std::string indexBytes(const std::vector<std::pair<std::string, std::string>>& weightMap) {
    QStringList entries;
    for (const auto& [tensor, file] : weightMap)
        entries << QString(R"("%1": "%2")").arg(tensor.c_str(), file.c_str());
    return R"({"metadata": {}, "weight_map": {)" + entries.join(", ").toStdString() + "}}";
}

std::string lfsPointerBytes(uint64_t size) {
    return "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize " + std::to_string(size) + '\n';
}

std::string npyBytes(const std::string& description, const std::string& shape, const std::string& data,
                     bool fortranOrder, char version) {
    const size_t prefix = version == 1 ? 10 : 12;
    std::string header = std::string(prefix, ' ') + "{'descr': " + description +
                         ", 'fortran_order': " + (fortranOrder ? "True" : "False") + ", 'shape': " + shape + ", } ";
    pad(header, 64, ' ');
    header.back() = '\n';
    const std::string length = littleEndian(header.size() - prefix).substr(0, prefix - 8);
    return header.replace(0, prefix, std::string("\x93NUMPY") + version + '\0' + length) + data;
}

} // namespace ws::test
