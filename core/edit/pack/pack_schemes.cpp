#include "core/edit/pack/pack_schemes.h"

#include "core/base/error.h"

#include <algorithm>
#include <array>

namespace ws {
namespace {

using enum Coding::Codes;

constexpr TypeInfo packedType(std::string_view name, uint32_t values, uint32_t bytes) {
    return {.name = name, .kind = TypeKind::Packed, .blockSize = values, .blockBytes = bytes};
}

constexpr auto schemeTable = std::to_array<PackScheme>({
    {packedType("FP8", 1, 1), Fp8, 1, Coding::all, "FP8_DYNAMIC", "float-quantized",
     "8 bits a weight, and nearly lossless. It fits every matrix."},
    {packedType("FP8_BLOCK", 128, 128), Fp8, 128, 128, "", "float-quantized",
     "FP8 with a scale for each block of 128 × 128, as DeepSeek and Qwen publish it."},
    {packedType("NVFP4", 16, 9), Nvfp4, 1, 16, "NVFP4A16", "nvfp4-pack-quantized",
     "4.5 bits a weight, and the most faithful of the 4-bit schemes."},
    {packedType("MXFP4", 32, 17), Mxfp4, 1, 32, "MXFP4A16", "mxfp4-pack-quantized",
     "4.25 bits a weight, with more error than NVFP4."},
    {packedType("INT4", 128, 66), Int4, 1, 128, "W4A16 INT4_G128", "pack-quantized",
     "4.1 bits a weight, in groups of 128. Most GPUs have fast kernels for it."},
    {packedType("INT4_G64", 64, 34), Int4, 1, 64, "", "pack-quantized",
     "INT4 in groups of 64, which fits more matrices and loses a little less."},
    {packedType("INT4_G32", 32, 18), Int4, 1, 32, "", "pack-quantized",
     "INT4 in groups of 32: 4.5 bits a weight, and less error again."},
});

} // namespace

Coding PackScheme::codingFor(Type modelType) const {
    return {codes, rows, columns, codes == Nvfp4 ? findType("F8_E4M3") : codes == Mxfp4 ? types::u8 : modelType};
}

QString PackScheme::whyUnfit(const Shape& shape, bool isJoined) const {
    if (!type.fitsRow(shape.back())) {
        // The first that fits is the nearest of its kind.
        const auto* other = std::ranges::find_if(schemeTable, [&](const PackScheme& each) {
            return each.codes == codes && each.type.fitsRow(shape.back());
        });
        const QString clause =
            msg("rows of %1 values are not whole %2 groups of %3", shape.back(), type.name, type.blockSize);
        return other == schemeTable.end() ? clause : msg("%1 (%2 would fit)", clause, other->type.name);
    }
    if (isJoined && shape.front() % rows != 0)
        return msg("vLLM joins them only in whole blocks of %1 rows, and they have %2 (FP8 would fit)", rows,
                   shape.front());
    return {};
}

std::span<const PackScheme> packSchemes() {
    return schemeTable;
}

const PackScheme& packSchemeOf(Type type) {
    const auto* scheme = std::ranges::find(schemeTable, type, [](const PackScheme& each) { return &each.type; });
    if (scheme == schemeTable.end())
        fail("%1 is no scheme of a checkpoint.", type->name);
    return *scheme;
}

Type findScheme(std::string_view name) {
    const std::string spelled = displayText(name).toUpper().replace('-', '_').toStdString();
    const auto* scheme = std::ranges::find_if(schemeTable, [&](const PackScheme& each) {
        return each.type.name == spelled || hasWord(each.otherNames, spelled);
    });
    return scheme == schemeTable.end() ? nullptr : &scheme->type;
}

Type parseScheme(std::string_view name) {
    if (const Type type = findScheme(name))
        return type;
    QStringList names;
    for (const PackScheme& scheme : schemeTable)
        names << displayText(scheme.type.name);
    fail("\"%1\" is no scheme for a checkpoint. The schemes are %2.", name, formatList(names, names.size()));
}

} // namespace ws
