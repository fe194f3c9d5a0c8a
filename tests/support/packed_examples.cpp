#include "tests/support/packed_examples.h"

#include <array>
#include <cmath>
#include <functional>

namespace ws::test {
namespace {

constexpr int rows = 32;
constexpr int columns = 64;

using Grid = std::function<int(int row, int column)>;

Grid noise(int limit, uint32_t seed) {
    return [=](int row, int column) {
        const uint32_t mixed = (row * 7919U + column + seed * 104729U) * 2654435761U;
        return static_cast<int>(((mixed ^ mixed >> 15) * 2246822519U >> 12) % limit);
    };
}

Grid turned(const Grid& grid) {
    return [=](int across, int down) { return grid(down, across); };
}

Floats table(int height, int width, const std::function<double(int, int)>& value) {
    Floats values;
    for (int at = 0; at < height * width; ++at)
        values << static_cast<float>(value(at / width, at % width));
    return values;
}

/// Rows of little-endian bit fields, of which a 32-bit word holds `perWord` if that is given.
std::string bitRows(int height, int width, int bits, const Grid& field, int perWord = 0) {
    std::string bytes;
    for (int row = 0; row < height; ++row) {
        std::string line(perWord > 0 ? (width + perWord - 1) / perWord * 4 : width * bits / 8, '\0');
        for (int at = 0; at < width * bits; ++at) {
            const int column = at / bits;
            const int place = perWord > 0 ? column / perWord * 32 + column % perWord * bits + at % bits : at;
            line[place / 8] = static_cast<char>(line[place / 8] | (field(row, column) >> at % bits & 1) << place % 8);
        }
        bytes += line;
    }
    return bytes;
}

/// The same fields, running down the columns of 32-bit words.
std::string bitColumns(int height, int width, int bits, const Grid& field) {
    const std::string lines = bitRows(width, height, bits, turned(field));
    const size_t lineBytes = lines.size() / width;
    std::string bytes;
    for (size_t word = 0; word < lineBytes; word += 4) {
        for (size_t start = 0; start < lines.size(); start += lineBytes)
            bytes += lines.substr(start + word, 4);
    }
    return bytes;
}

Dimensions sized(int height, int width) {
    return {static_cast<uint64_t>(height), static_cast<uint64_t>(width)};
}

RawTensor bytesPart(const std::string& name, const std::string& type, int height, int width, const Grid& byte) {
    return {name, sized(height, width), type, bitRows(height, width, 8, byte)};
}

RawTensor floatsPart(const std::string& name, int height, int width, const Grid& value) {
    return floats(name, sized(height, width), table(height, width, value), "BF16");
}

RawTensor orderPart(const std::string& name, const Grid& group) {
    return {name, {columns}, "I32", bitRows(1, columns * 4, 8, [&](int, int at) {
                return at % 4 == 0 ? group(0, at / 4) : 0;
            })};
}

double e2m1(int code) {
    return std::array{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0}.at(code & 7) * (code < 8 ? 1 : -1);
}

/// For codes from 0 to 126.
double e4m3(int code) {
    return code < 8 ? std::ldexp(code, -9) : std::ldexp(8 + code % 8, code / 8 - 10);
}

int scale(int row, int column) {
    return 1 + noise(9, 1)(row, column);
}

int exponent(int row, int column) {
    return 120 + noise(12, 2)(row, column);
}

std::string configOf(const std::string& method, const std::string& settings) {
    return R"({"a": 1, "quantization_config": {"quant_method": ")" + method + "\", " + settings + "}}";
}

std::string compressedTensors(const std::string& format, const std::string& type, int bits, const std::string& more) {
    return configOf("compressed-tensors",
                    R"("quantization_status": "compressed", "ignore": ["lm_head"], "format": ")" + format +
                        R"(", "config_groups": {"g": {"targets": ["Linear"], "weights": {"type": ")" + type +
                        R"(", "num_bits": )" + std::to_string(bits) + ", " + more + "}}}");
}

PackedExample nvfp4(bool isModelOpt) {
    const Grid code = noise(16, 3);
    const Grid blockScale = noise(127, 4);
    return {"NVFP4",
            isModelOpt ? configOf("modelopt", R"("quant_algo": "NVFP4")")
                       : compressedTensors("nvfp4-pack-quantized", "float", 4,
                                           R"("strategy": "tensor_group", "group_size": 16)"),
            {{isModelOpt ? "up.weight" : "up.weight_packed", {rows, 32}, "U8", bitRows(rows, columns, 4, code)},
             bytesPart("up.weight_scale", "F8_E4M3", rows, 4, blockScale),
             isModelOpt ? filled("up.weight_scale_2", {}, 8) : filled("up.weight_global_scale", {1}, 8),
             filled(isModelOpt ? "up.input_scale" : "up.input_global_scale", {1}, 3)},
            table(rows, columns, [&](int r, int c) {
                return e2m1(code(r, c)) * e4m3(blockScale(r, c / 16)) * (isModelOpt ? 8 : 0.125);
            })};
}

PackedExample mxfp4(bool isMlx) {
    const Grid code = noise(16, 5);
    const std::string bytes = bitRows(rows, columns, 4, code);
    return {
        "MXFP4",
        isMlx ? R"({"quantization": {"bits": 4, "group_size": 32, "mode": "mxfp4"}})"
              : compressedTensors("mxfp4-pack-quantized", "float", 4, R"("group_size": 32)"),
        {isMlx ? RawTensor{"up.weight", {rows, 8}, "U32", bytes}
               : RawTensor{"up.weight_packed", {rows, 32}, "U8", bytes},
         bytesPart(isMlx ? "up.scales" : "up.weight_scale", "U8", rows, 2, exponent)},
        table(rows, columns, [&](int r, int c) { return std::ldexp(e2m1(code(r, c)), exponent(r, c / 32) - 127); })};
}

PackedExample gptOss() {
    const Grid code = noise(16, 6);
    const std::string name = "model.layers.0.mlp.experts.gate_up_proj";
    return {"MXFP4",
            configOf("mxfp4", R"("modules_to_not_convert": ["lm_head"])"),
            {{name + "_blocks", {2, 6, 2, 16}, "U8", bitRows(12, columns, 4, code)},
             {name + "_scales", {2, 6, 2}, "U8", bitRows(12, 2, 8, exponent)}},
            table(2 * columns, 6,
                  [&](int input, int output) {
                      const int row = input / columns * 6 + output;
                      return std::ldexp(e2m1(code(row, input % columns)), exponent(row, input % columns / 32) - 127);
                  }),
            {2, columns, 6},
            name};
}

PackedExample fp8(const std::string& config, const std::string& scaleName, int height, int width) {
    const Grid code = noise(127, 7);
    return {"FP8",
            config,
            {bytesPart("up.weight", "F8_E4M3", rows, columns, code),
             floatsPart(scaleName, (rows + height - 1) / height, (columns + width - 1) / width, scale)},
            table(rows, columns, [&](int r, int c) { return e4m3(code(r, c)) * scale(r / height, c / width); })};
}

/// DeepSeek-V4 has powers of two called `.scale`: for blocks of FP8, and for experts in FP4.
PackedExample bareScales(bool isFp4) {
    const Grid code = noise(isFp4 ? 16 : 127, 9);
    const int height = isFp4 ? 1 : 16;
    const std::string module = isFp4 ? "experts.0.w1" : "up";
    return {isFp4 ? "MXFP4" : "FP8",
            R"({"expert_dtype": "fp4", "quantization_config": {"quant_method": "fp8", "weight_block_size": [16, 32]}})",
            {isFp4 ? RawTensor{module + ".weight", {rows, 32}, "I8", bitRows(rows, columns, 4, code)}
                   : bytesPart(module + ".weight", "F8_E4M3", rows, columns, code),
             bytesPart(module + ".scale", "F8_E8M0", rows / height, 2, exponent)},
            table(rows, columns,
                  [&](int r, int c) {
                      return std::ldexp((isFp4 ? e2m1 : e4m3)(code(r, c)), exponent(r / height, c / 32) - 127);
                  }),
            {rows, columns},
            module + ".weight"};
}

PackedExample mxfp8() {
    const Grid code = noise(127, 8);
    return {
        "MXFP8",
        compressedTensors("mxfp8-quantized", "float", 8, R"("group_size": 32)"),
        {bytesPart("up.weight", "F8_E4M3", rows, columns, code), bytesPart("up.weight_scale", "U8", rows, 2, exponent)},
        table(rows, columns, [&](int r, int c) { return std::ldexp(e4m3(code(r, c)), exponent(r, c / 32) - 127); })};
}

PackedExample int8(bool isBitsandbytes) {
    const Grid code = [](int r, int c) { return noise(256, 9)(r, c) - 128; };
    const RawTensor codes = bytesPart("up.weight", "I8", rows, columns, code);
    if (isBitsandbytes) {
        return {"INT8",
                configOf("bitsandbytes", R"("load_in_8bit": true)"),
                {codes, floats("up.SCB", {rows}, table(rows, 1, scale))},
                table(rows, columns,
                      [&](int r, int c) { return static_cast<float>(code(r, c) * scale(r, 0)) * (1.0F / 127); })};
    }
    const Grid zero = turned(code);
    return {
        "INT8",
        compressedTensors("int-quantized", "int", 8, R"("strategy": "channel", "symmetric": false)"),
        {codes, floatsPart("up.weight_scale", rows, 1, scale), bytesPart("up.weight_zero_point", "I8", rows, 1, zero)},
        table(rows, columns, [&](int r, int c) { return (code(r, c) - zero(r, 0)) * scale(r, 0); })};
}

enum class Extra : uint8_t { None, Zeros, Order, WholeFields };

PackedExample packedIntegers(int bits, Extra extra) {
    const Grid code = noise(1 << bits, 10);
    const Grid zero = extra == Extra::Zeros ? noise(1 << bits, 11) : [=](int, int) { return 1 << (bits - 1); };
    const Grid group = [=](int, int c) { return extra == Extra::Order ? c % 4 : c / 16; };
    const std::string bytes = bitRows(rows, columns, bits, code, extra == Extra::WholeFields ? 32 / bits : 0);
    PackedExample example{
        "INT" + std::to_string(bits),
        compressedTensors("pack-quantized", "int", bits,
                          std::string(R"("group_size": 16)") + (extra == Extra::Zeros   ? R"(, "symmetric": false)"
                                                                : extra == Extra::Order ? R"(, "actorder": "group")"
                                                                                        : "")),
        {{"up.weight_packed", {rows, bytes.size() / rows / 4}, "I32", bytes},
         floatsPart("up.weight_scale", rows, 4, scale),
         {"up.weight_shape", {2}, "I64", littleEndian<int64_t>(rows) + littleEndian<int64_t>(columns)}},
        table(rows, columns,
              [&](int r, int c) { return (code(r, c) - zero(r, group(0, c))) * scale(r, group(0, c)); })};
    if (extra == Extra::Zeros)
        example.parts.push_back({"up.weight_zero_point", sized(bits, 4), "I32", bitColumns(rows, 4, bits, zero)});
    if (extra == Extra::Order)
        example.parts.push_back(orderPart("up.weight_g_idx", group));
    return example;
}

PackedExample gptq(int bits, bool isSecondFormat) {
    const Grid code = noise(1 << bits, 12);
    const Grid stored = noise((1 << bits) - (isSecondFormat ? 0 : 1), 13);
    const Grid group = [](int, int c) { return c * 7 % 4; };
    return {"GPTQ" + std::to_string(bits),
            configOf("gptq", R"("group_size": 16, "desc_act": true, "bits": )" + std::to_string(bits) +
                                 (isSecondFormat ? R"(, "checkpoint_format": "gptq_v2")" : "")),
            {{"up.qweight", sized(2 * bits, rows), "I32", bitColumns(columns, rows, bits, turned(code))},
             floatsPart("up.scales", 4, rows, scale),
             {"up.qzeros", sized(4, bits), "I32", bitRows(4, rows, bits, stored)},
             orderPart("up.g_idx", group)},
            table(rows, columns, [&](int r, int c) {
                return (code(r, c) - stored(group(0, c), r) - (isSecondFormat ? 0 : 1)) * scale(group(0, c), r);
            })};
}

PackedExample awq() {
    const Grid code = noise(16, 14);
    const Grid zero = noise(16, 15);
    const auto shuffled = [](const Grid& grid) {
        return [=](int row, int at) { return grid(row, at / 8 * 8 + std::array{0, 2, 4, 6, 1, 3, 5, 7}.at(at % 8)); };
    };
    return {"AWQ4",
            configOf("awq", R"("bits": 4, "group_size": 16, "version": "GEMM")"),
            {{"up.qweight", {columns, 4}, "I32", bitRows(columns, rows, 4, shuffled(code))},
             floatsPart("up.scales", 4, rows, scale),
             {"up.qzeros", {4, 4}, "I32", bitRows(4, rows, 4, shuffled(zero))}},
            table(rows, columns, [&](int r, int c) { return (code(c, r) - zero(c / 16, r)) * scale(c / 16, r); })};
}

/// Rows of 63, so that blocks and bytes run on from one into the next.
PackedExample nf4(bool isNested) {
    constexpr int count = 5 * 63;
    const Grid code = noise(16, 16);
    const std::string state = R"({"quant_type": "nf4", "blocksize": 64, "shape": [5, 63])" +
                              std::string(isNested ? R"(, "nested_blocksize": 4, "nested_offset": 0.5})" : "}");
    PackedExample example{
        "NF4",
        configOf("bitsandbytes",
                 R"("load_in_4bit": true, "bnb_4bit_quant_type": "nf4", "llm_int8_skip_modules": null)"),
        {{"up.weight", {158, 1}, "U8", bitRows(1, count + 1, 4, [&](int, int at) { return code(0, at ^ 1); })},
         isNested ? RawTensor{"up.weight.absmax", {5}, "U8", bitRows(1, 5, 8, scale)}
                  : floats("up.weight.absmax", {5}, table(1, 5, scale)),
         ramp("up.weight.quant_map", {16}, -7),
         {"up.weight.quant_state.bitsandbytes__nf4", {state.size()}, "U8", state}},
        table(1, count,
              [&](int, int at) {
                  const int maximum = scale(0, at / 64);
                  const int outer = 2 + at / 256;
                  return (code(0, at) - 7) * (isNested ? (maximum + 10) * outer + 0.5 : maximum);
              }),
        {5, 63}};
    if (isNested) {
        example.parts.push_back(ramp("up.weight.nested_absmax", {2}, 2));
        example.parts.push_back(ramp("up.weight.nested_quant_map", {256}, 10));
    }
    return example;
}

PackedExample mlx(int bits) {
    const Grid code = noise(1 << bits, 17);
    return {"MLX" + std::to_string(bits),
            R"({"quantization": {"bits": 8, "group_size": 64, "up": {"group_size": 32, "bits": )" +
                std::to_string(bits) + "}}}",
            {{"up.weight", sized(rows, 2 * bits), "U32", bitRows(rows, columns, bits, code)},
             floatsPart("up.scales", rows, 2, scale),
             floatsPart("up.biases", rows, 2, exponent)},
            table(rows, columns, [&](int r, int c) { return code(r, c) * scale(r, c / 32) + exponent(r, c / 32); })};
}

} // namespace

const std::vector<std::pair<const char*, PackedExample>>& packedExamples() {
    static const std::vector<std::pair<const char*, PackedExample>> examples{
        {"NVFP4", nvfp4(false)},
        {"ModelOpt", nvfp4(true)},
        {"MXFP4", mxfp4(false)},
        {"MLX MXFP4", mxfp4(true)},
        {"gpt-oss", gptOss()},
        {"MXFP8", mxfp8()},
        {"FP8", fp8(compressedTensors("float-quantized", "float", 8, R"("strategy": "tensor")"), "up.weight_scale",
                    rows, columns)},
        {"block FP8", fp8(configOf("fp8", R"("weight_block_size": [12, 24])"), "up.weight_scale_inv", 12, 24)},
        {"FP8 with .scale", bareScales(false)},
        {"FP4 in I8", bareScales(true)},
        {"INT8", int8(false)},
        {"LLM.int8", int8(true)},
        {"INT4", packedIntegers(4, Extra::None)},
        {"INT4 with g_idx", packedIntegers(4, Extra::Order)},
        {"INT4 with zeros", packedIntegers(4, Extra::Zeros)},
        {"INT3 with zeros", packedIntegers(3, Extra::Zeros)},
        {"INT3 in whole fields", packedIntegers(3, Extra::WholeFields)},
        {"GPTQ4", gptq(4, false)},
        {"GPTQ3", gptq(3, false)},
        {"GPTQ8 v2", gptq(8, true)},
        {"AWQ", awq()},
        {"NF4", nf4(false)},
        {"nested NF4", nf4(true)},
        {"MLX4", mlx(4)},
        {"MLX5", mlx(5)},
    };
    return examples;
}

PackedExample packedExample(std::string_view title) {
    for (const auto& [name, example] : packedExamples()) {
        if (name == title)
            return example;
    }
    qFatal("There is no such example.");
}

} // namespace ws::test
