#include "core/codec/type.h"

#include "core/codec/kernels.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <string>

namespace ws {
namespace {

using enum TypeKind;

constexpr SwappedFields noFields{.known = true};

// Blocks with packed 16- or 32-bit words have no agreed big-endian form.
constexpr SwappedFields unsettled{};

constexpr SwappedFields halves(uint8_t offset, uint8_t count = 1) {
    return {true, offset, 2, count};
}

constexpr TypeInfo scalar(std::string_view name, TypeKind kind, uint8_t bytes, int ggmlId, std::string_view numpyCode,
                          Decoder* decode) {
    const uint8_t parts = kind == Complex ? 2 : 1;
    return {.name = name,
            .kind = kind,
            .blockBytes = bytes,
            .ggmlId = ggmlId,
            .inSafetensors = true,
            .numpyCode = numpyCode,
            .decode = decode,
            .swapped = {true, 0, static_cast<uint8_t>(bytes / parts), parts}};
}

constexpr TypeInfo subByte(std::string_view name, uint32_t size, uint32_t bytes, Decoder* decode) {
    return {
        .name = name, .kind = Float, .blockSize = size, .blockBytes = bytes, .inSafetensors = true, .decode = decode};
}

constexpr TypeInfo block(std::string_view name, int ggmlId, uint32_t size, uint32_t bytes, Decoder* decode,
                         SwappedFields swapped, std::string_view substitute = {}) {
    return {.name = name,
            .kind = Block,
            .blockSize = size,
            .blockBytes = bytes,
            .ggmlId = ggmlId,
            .decode = decode,
            .swapped = swapped,
            .substitute = substitute};
}

constexpr TypeInfo writable(TypeInfo type, Encoder* encode, float largest) {
    type.encode = encode;
    type.largest = largest;
    return type;
}

constexpr float largestF32 = std::numeric_limits<float>::max();
constexpr float largestBF16 = 0x1.FEp127F;
constexpr float largestF16 = 65504;

constexpr std::array table{
    writable(scalar("F64", Float, 8, 28, "f8", decode::f64), encode::f64, largestF32),
    writable(scalar("F32", Float, 4, 0, "f4", decode::f32), encode::f32, largestF32),
    writable(scalar("BF16", Float, 2, 30, "", decode::bf16), encode::bf16, largestBF16),
    writable(scalar("F16", Float, 2, 1, "f2", decode::f16), encode::f16, largestF16),
    scalar("F8_E4M3", Float, 1, 43, "", decode::f8e4m3),
    scalar("F8_E5M2", Float, 1, -1, "", decode::f8e5m2),
    scalar("F8_E4M3FNUZ", Float, 1, -1, "", decode::f8e4m3fnuz),
    scalar("F8_E5M2FNUZ", Float, 1, -1, "", decode::f8e5m2fnuz),
    scalar("F8_E8M0", Float, 1, -1, "", decode::f8e8m0),
    // safetensors does not say in which order F6 packs its bits.
    subByte("F6_E2M3", 4, 3, nullptr),
    subByte("F6_E3M2", 4, 3, nullptr),
    subByte("F4", 2, 1, decode::f4),

    writable(block("Q8_0", 8, 32, 34, decode::q8Zero, halves(0)), encode::q8Zero, 127 * largestF16),
    writable(block("Q8_1", 9, 32, 36, decode::q8One, halves(0, 2)), encode::q8One, largestF16 / 32),
    writable(block("Q8_K", 15, 256, 292, decode::q8K, unsettled), encode::q8K, 0x1p127F),
    writable(block("Q6_K", 14, 256, 210, decode::q6K, halves(208), "Q8_0"), encode::q6K, 30 * 127 * largestF16),
    writable(block("Q5_K", 13, 256, 176, decode::q5K, halves(0, 2), "Q5_1"), encode::q5K, 63 * largestF16),
    writable(block("Q5_1", 7, 32, 24, decode::q5One, unsettled), encode::q5One, largestF16),
    writable(block("Q5_0", 6, 32, 22, decode::q5Zero, unsettled), encode::q5Zero, 16 * largestF16),
    writable(block("Q4_K", 12, 256, 144, decode::q4K, halves(0, 2), "Q5_0"), encode::q4K, 63 * largestF16),
    writable(block("Q4_1", 3, 32, 20, decode::q4One, halves(0, 2)), encode::q4One, largestF16),
    writable(block("Q4_0", 2, 32, 18, decode::q4Zero, halves(0)), encode::q4Zero, 8 * largestF16),
    writable(block("IQ4_NL", 20, 32, 18, decode::iq4Nl, halves(0)), encode::iq4Nl, 100 * largestF16),
    writable(block("IQ4_XS", 23, 256, 136, decode::iq4Xs, unsettled, "IQ4_NL"), encode::iq4Xs, 100 * 31 * largestF16),
    writable(block("NVFP4", 40, 64, 36, decode::nvfp4, noFields), encode::nvfp4, 6 * 448),
    writable(block("MXFP4", 39, 32, 17, decode::mxfp4, noFields), encode::mxfp4, 0x1.8p127F),
    writable(block("Q3_K", 11, 256, 110, decode::q3K, halves(108), "Q4_0"), encode::q3K, 3 * 31 * largestF16),
    writable(block("IQ3_S", 21, 256, 110, decode::iq3S, halves(0), "IQ4_NL"), encode::iq3S, 31 * largestF16),
    writable(block("IQ3_XXS", 18, 256, 98, decode::iq3Xxs, unsettled, "IQ4_NL"), encode::iq3Xxs, 31 * largestF16),
    writable(block("Q2_K", 10, 256, 84, decode::q2K, halves(80, 2), "Q4_0"), encode::q2K, 15 * largestF16),
    writable(block("IQ2_S", 22, 256, 82, decode::iq2S, halves(0), "IQ4_NL"), encode::iq2S, 31 * largestF16),
    writable(block("IQ2_XS", 17, 256, 74, decode::iq2Xs, unsettled, "IQ4_NL"), encode::iq2Xs, 31 * largestF16),
    block("Q2_0", 42, 64, 18, decode::q2Zero, halves(0), "Q4_0"),
    writable(block("IQ2_XXS", 16, 256, 66, decode::iq2Xxs, unsettled, "IQ4_NL"), encode::iq2Xxs, 31 * largestF16),
    writable(block("TQ2_0", 35, 256, 66, decode::tq2Zero, halves(64), "Q4_0"), encode::tq2Zero, largestF16),
    writable(block("IQ1_M", 29, 256, 56, decode::iq1M, unsettled, "IQ4_NL"), encode::iq1M, 13 * largestF16),
    writable(block("TQ1_0", 34, 256, 54, decode::tq1Zero, halves(52), "Q4_0"), encode::tq1Zero, largestF16),
    writable(block("IQ1_S", 19, 256, 50, decode::iq1S, unsettled, "IQ4_NL"), encode::iq1S, 13 * largestF16),
    writable(block("Q1_0", 41, 128, 18, decode::q1Zero, halves(0)), encode::q1Zero, largestF16),

    scalar("I64", Integer, 8, 27, "i8", decode::i64),
    scalar("U64", Integer, 8, -1, "u8", decode::u64),
    scalar("I32", Integer, 4, 26, "i4", decode::i32),
    scalar("U32", Integer, 4, -1, "u4", decode::u32),
    scalar("I16", Integer, 2, 25, "i2", decode::i16),
    scalar("U16", Integer, 2, -1, "u2", decode::u16),
    scalar("I8", Integer, 1, 24, "i1", decode::i8),
    scalar("U8", Integer, 1, -1, "u1", decode::u8),
    scalar("BOOL", Integer, 1, -1, "b1", decode::boolean),
    scalar("C64", Complex, 8, -1, "c8", nullptr),
};

template <typename Value, typename Field>
constexpr Type rowWith(Field TypeInfo::* field, const Value& value) {
    const auto* row = std::ranges::find(table, value, field);
    return row == table.end() ? nullptr : row;
}

constexpr Type named(std::string_view name) {
    return rowWith(&TypeInfo::name, name);
}

Type unknownType(const std::string& name, int64_t ggmlId) {
    static std::mutex mutex;
    static std::map<std::pair<std::string, int64_t>, TypeInfo> seen;
    const std::scoped_lock lock(mutex);
    const auto [entry, added] = seen.try_emplace({name, ggmlId});
    if (added)
        entry->second = {.name = entry->first.first, .ggmlId = ggmlId, .inSafetensors = ggmlId < 0};
    return &entry->second;
}

} // namespace

constinit const Type types::f64 = named("F64");
constinit const Type types::f32 = named("F32");
constinit const Type types::f16 = named("F16");
constinit const Type types::bf16 = named("BF16");
constinit const Type types::q8Zero = named("Q8_0");
constinit const Type types::nvfp4 = named("NVFP4");
constinit const Type types::u8 = named("U8");

std::span<const TypeInfo> allTypes() {
    return table;
}

Type findType(std::string_view name) {
    std::string spelled(name);
    for (char& letter : spelled) {
        if (letter == '-')
            letter = '_';
        else if (letter >= 'a' && letter <= 'z')
            letter = static_cast<char>(letter - 'a' + 'A');
    }
    if (spelled == "FP16" || spelled == "FP32")
        spelled.erase(1, 1);
    return named(spelled);
}

Type ggmlType(uint32_t id) {
    const Type known = rowWith(&TypeInfo::ggmlId, int64_t{id});
    return known ? known : unknownType("unknown(" + std::to_string(id) + ")", id);
}

Type safetensorsType(std::string_view dtype) {
    const Type known = named(dtype);
    return known && known->inSafetensors ? known : unknownType(std::string(dtype), -1);
}

Type numpyType(std::string_view code) {
    return code.empty() ? nullptr : rowWith(&TypeInfo::numpyCode, code);
}

void swapBytes(Type type, std::span<uint8_t> blocks) {
    const SwappedFields fields = type->swapped;
    for (size_t start = 0; start < blocks.size(); start += type->blockBytes) {
        for (size_t field = 0; field < fields.count; ++field)
            std::ranges::reverse(blocks.subspan(start + fields.offset + field * fields.width, fields.width));
    }
}

} // namespace ws
