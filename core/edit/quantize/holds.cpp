#include "core/edit/quantize/holds.h"

#include "core/edit/cast/voice.h"

namespace ws {
namespace {

// Pieces of the names of matrices that are tiny, or that runtimes add, index or convolve with and so need as floats.
constexpr std::string_view delicateNames =
    "position_embd pos_embd pos_embed token_types class_embd patch_embd patch_merger rel_pos attn_rel_b conv1d conv2d "
    "shortconv.conv. altup laurel per_layer_model_proj mm.input_projection sam.neck. sam.net_ time_mix_first. "
    "time_mix_w0. time_mix_w1. time_mix_w2. time_mix_v0. time_mix_v1. time_mix_v2. time_mix_a0. time_mix_a1. "
    "time_mix_a2. time_mix_g1. time_mix_g2. time_mix_decay_w1. time_mix_decay_w2. time_mix_lerp_fused.";

bool isDelicate(const Tensor& tensor) {
    static const std::vector<std::string_view> pieces = split(delicateNames, ' ');
    const size_t rank = tensor.data.shape.size();
    return !tensor.name.ends_with("weight") || rank > 3 || (rank == 3 && tensor.name.contains("conv")) ||
           std::ranges::any_of(pieces, [&](std::string_view piece) { return tensor.name.contains(piece); });
}

} // namespace

Hold holdOf(const Tensor& tensor, const Identity& identity) {
    if (!tensor.data.type->holdsWeights() || !tensor.whyUnusable().isEmpty() || tensor.name == deltaMarkerName ||
        tensor.data.elements() == 0)
        return Hold::NoWeights;
    if (squeezed(tensor.data.shape).size() < 2 || identity.family == Family::Norms ||
        tensor.name.ends_with("_norm.weight"))
        return Hold::Vector;
    if (isDelicate(tensor))
        return Hold::Delicate;
    if (identity.family == Family::Router || identity.role.starts_with("ffn_gate_inp"))
        return Hold::Router;
    return identity.tower == Tower::Text || identity.tower == Tower::Mtp ? Hold::None : Hold::Tower;
}

QString holdText(Hold hold) {
    constexpr std::array texts{"",
                               "kept: tower or projector",
                               "kept: router",
                               "kept: no ordinary weight",
                               "kept: norm or bias",
                               "kept: cannot be converted"};
    return msg(texts[static_cast<size_t>(hold)]);
}

} // namespace ws
