#include "core/formats/packed/part_names.h"

#include <algorithm>
#include <array>

namespace ws::packed {
namespace {

using enum Role;

constexpr bool proof = true;

// The first match wins, so an ending comes before any shorter one that it ends in.
constexpr auto partNames = std::to_array<PartName>({
    {".weight", Weight},
    {".weight_packed", PackedCodes, proof},
    {".weight_scale", Scale, proof},
    {".weight_global_scale", GlobalScale, proof},
    {".weight_scale_inv", InverseScale, proof},
    {".scale", RenamedScale},
    {".qscale_weight", RenamedScale, proof},
    {".weight_scale_2", SecondScale, proof},
    {".weight_zero_point", ZeroPoint},
    {".weight_shape", TrueShape},
    {".input_scale", Input},
    {".input_global_scale", Input},
    {".input_zero_point", Input},
    {".input_scale_ub", Input},
    {".activation_scale", Input},
    {".qweight", QWeight, proof},
    {".qzeros", QZeros, proof},
    {".scales", Scales},
    {".g_idx", QColumnGroups},
    {".weight_g_idx", ColumnGroups},
    {".biases", Biases},
    {".weight.absmax", Absmax, proof},
    {".weight.quant_map", CodeValues, proof},
    {".weight.nested_absmax", NestedAbsmax, proof},
    {".weight.nested_quant_map", NestedCodeValues, proof},
    {".weight.quant_state.bitsandbytes__nf4", State, proof},
    {".weight.quant_state.bitsandbytes__fp4", State, proof},
    {".SCB", RowMaxima, proof},
    {".weight_format", RowFormat},

    {".W_q", ForeignCodes, proof, "HQQ"},
    {".weight._data", ForeignCodes, proof, "quanto"},
    {".weight._data._data", ForeignCodes, proof, "quanto"},
    {".weight._scale", Foreign, proof, "quanto"},
    {".weight._shift", Foreign, proof, "quanto"},
    {".B", ForeignCodes, false, "marlin"},
    {".scale_packed", Foreign, proof, "marlin-24"},
    {".compressed", ForeignCodes},
    {".bitmask", Foreign, proof, "sparse"},
    {".q_weight", ForeignCodes, false, "EXL2"},
    {".trellis", ForeignCodes, false, "EXL3"},
    {".codes", ForeignCodes},
    {".codebooks", Foreign, false, "AQLM"},
    {".scale_weight", Foreign, proof, "ComfyUI"},
    {".scale_input", Input},
    {".comfy_quant", Foreign, proof, "ComfyUI"},
    {".pre_quant_scale", Foreign, false, "ModelOpt AWQ"},
    {".qscale_act", Input},
    {".weight_scales", Foreign},
    {".global_scale", Foreign},
    {".s", Foreign},
    {".zero", Foreign},
    {".meta", Foreign},
    {".shape", Foreign},
    {".row_offsets", Foreign},
    {".q_scale", Foreign},
    {".q_scale_max", Foreign},
    {".q_groups", Foreign},
    {".q_invperm", Foreign},
    {".suh", Foreign},
    {".svh", Foreign},

    {"_blocks", Blocks},
    {"_scales", BlockScales},
    {"_scale_inv", InverseScale},
    {"_weight_scale", Foreign},
    {"_weight_scale_2", Foreign},
    {"_input_scale", Input},
    {"_activation_scale", Input},
    {"_scale", Foreign},
    {"", Bare},
});

} // namespace

const PartName& partNameOf(std::string_view name) {
    return *std::ranges::find_if(partNames, [&](const PartName& each) { return name.ends_with(each.suffix); });
}

std::string_view suffixOf(Role role) {
    return std::ranges::find(partNames, role, &PartName::role)->suffix;
}

} // namespace ws::packed
