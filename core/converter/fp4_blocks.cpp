#include "core/converter/fp4_blocks.h"

#include "core/base/scratch.h"
#include "core/formats/packed/part_names.h"
#include "core/model/arithmetic.h"

namespace ws::converter {
namespace {

/// A checkpoint has neighbouring codes in one byte. ggml has a group's first half in the low bits, and its second half
/// in the high ones.
template <size_t Bytes>
void regroup(const uint8_t* from, uint8_t* to, uint8_t signs) {
    for (size_t index = 0; index < Bytes / 2; ++index) {
        const unsigned early = from[index];
        const unsigned late = from[index + Bytes / 2];
        to[2 * index] = static_cast<uint8_t>(((early & 0x0FU) | late << 4U) ^ signs);
        to[2 * index + 1] = static_cast<uint8_t>((early >> 4U | (late & 0xF0U)) ^ signs);
    }
}

class RepackedSource : public Source {
public:
    RepackedSource(TensorPtr codes, TensorData scales, Type type)
        : m_codes(std::move(codes)), m_scales(std::move(scales)), m_type(type) {}

    void read(uint64_t offset, Bytes into) const override {
        const uint64_t codeBytes = m_type->blockSize / 2;
        const uint64_t groups = m_type->blockBytes - codeBytes;
        const uint64_t first = offset / m_type->blockBytes;
        const uint64_t count = into.size() / m_type->blockBytes;
        const Scratch<uint8_t> codes(count * codeBytes);
        const Scratch<uint8_t> scales(count * groups);
        m_codes->data.read(first * codeBytes, codes.span());
        m_scales.read(first * groups, scales.span());
        for (uint64_t block = 0; block < count; ++block) {
            uint8_t* out = &into[block * m_type->blockBytes];
            if (m_type == types::nvfp4)
                putNvfp4(&scales[block * groups], &codes[block * codeBytes], out);
            else
                putMxfp4(scales[block], &codes[block * codeBytes], out);
        }
    }

private:
    /// ggml would read such a scale as a number.
    [[noreturn]] void failNan() const {
        fail("%1 has a scale that is NaN, so it is damaged. Nothing was written.", m_codes->name);
    }

    void putMxfp4(uint8_t exponent, const uint8_t* codes, uint8_t* out) const {
        if (exponent == 0xFF)
            failNan();
        out[0] = exponent;
        regroup<16>(codes, out + 1, 0);
    }

    /// ggml's scales have no sign, so a negative one hands its sign to the codes.
    void putNvfp4(const uint8_t* scales, const uint8_t* codes, uint8_t* out) const {
        for (size_t group = 0; group < 4; ++group) {
            out[group] = scales[group] & 0x7FU;
            if (out[group] == 0x7F)
                failNan();
            regroup<8>(codes + 8 * group, out + 4 + 8 * group, scales[group] > 0x7F ? 0x88 : 0);
        }
    }

    TensorPtr m_codes;
    TensorData m_scales;
    Type m_type;
};

TensorData reciprocals(const TensorData& data) {
    return mapped(data, [](float value) { return 1 / value; });
}

} // namespace

std::optional<Fp4Weight> fp4WeightOf(const Tensor& tensor) {
    using packed::Role;
    if (!tensor.packing || !hasWord("MXFP4 NVFP4", tensor.packing->scheme->name) || !tensor.whyUnusable().isEmpty())
        return std::nullopt;
    const Type type = findType(tensor.packing->scheme->name);
    const TensorPtr& codes = tensor.packing->parts.front();
    // gpt-oss packs along the inputs, which its plain weights have first.
    const bool isTurned = packed::partNameOf(codes->name).role == Role::Blocks;
    const Shape shape = isTurned ? mirrored(tensor.data.shape) : tensor.data.shape;
    const uint64_t values = tensor.data.elements();
    if (!type->fitsRow(rowLength(shape)) || codes->data.bytes != values / 2)
        return std::nullopt;

    Fp4Weight weight;
    for (const TensorPtr& part : tensor.packing->parts) {
        const Role role = packed::partNameOf(part->name).role;
        if (role == Role::GlobalScale || role == Role::SecondScale)
            weight.scales = role == Role::GlobalScale ? reciprocals(part->data) : part->data;
        else if (part->name.ends_with("input_global_scale"))
            weight.inputScales = reciprocals(part->data);
        else if (part->name.ends_with("input_scale"))
            weight.inputScales = part->data;
        else if (packed::isScale(role) && part->data.bytes == storedBytes(type, values) - values / 2)
            weight.blocks = {shape, type, storedBytes(type, values),
                             std::make_shared<RepackedSource>(codes, part->data, type)};
    }
    return weight.blocks.source ? std::optional(weight) : std::nullopt;
}

} // namespace ws::converter
