#pragma once

#include <cstdint>
#include <string_view>

/// What the end of a tensor's name says about its place in a packed weight.
namespace ws::packed {

/// Those that hold codes come first.
enum class Role : uint8_t {
    PackedCodes,
    QWeight,
    Blocks,
    ForeignCodes, ///< of a layout that we only know by name
    Weight,
    Bare, ///< a parameter that is no module, such as stacked experts
    Scale,
    InverseScale,
    RenamedScale, ///< an InverseScale under the method `fp8`, and under others not known
    GlobalScale,
    SecondScale,
    Scales,
    BlockScales,
    Absmax,
    NestedAbsmax,
    RowMaxima,
    ZeroPoint,
    QZeros,
    Biases,
    ColumnGroups,
    QColumnGroups,
    TrueShape,
    CodeValues,
    NestedCodeValues,
    State,
    RowFormat,
    Input,  ///< for activations, so it has no bearing on the weight's values
    Foreign ///< anything else of a layout that we only know by name
};

constexpr size_t roleCount = static_cast<size_t>(Role::Foreign) + 1;

struct PartName {
    std::string_view suffix;
    Role role = Role::Bare;
    bool isProof = false;    ///< of a packed weight; other names occur in ordinary models too
    std::string_view layout; ///< that it gives away, if that is one we do not decode
};

/// A name with no known ending is Bare, and all of it is the module.
const PartName& partNameOf(std::string_view name);

/// Whether a part of this role multiplies or divides the codes.
inline bool isScale(Role role) {
    return role >= Role::Scale && role <= Role::RowMaxima;
}

/// The usual ending for a role.
std::string_view suffixOf(Role role);

} // namespace ws::packed
