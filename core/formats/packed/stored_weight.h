#pragma once

#include "core/formats/packed/part_names.h"
#include "core/model/model.h"

#include <array>
#include <bitset>

namespace ws::packed {

/// Space-separated dtypes.
using Dtypes = std::string_view;
constexpr Dtypes wideFloats = "BF16 F16 F32 F64";
constexpr Dtypes exponents = "U8 F8_E8M0";
constexpr Dtypes nibbleCodes = "I8 F4";
constexpr Dtypes byteFloats = "F8_E4M3 F8_E5M2 F8_E4M3FNUZ F8_E5M2FNUZ";

/// The tensors of one module. A layout asks it for the parts that it needs, and it remembers the first that is wrong.
class StoredWeight {
public:
    explicit StoredWeight(std::string_view module) : m_module(module) {}

    /// The tensor must outlive this.
    void add(const PartName& name, const TensorPtr& tensor);

    std::string_view module() const { return m_module; }
    bool has(Role role) const { return find(role) != nullptr; }
    const Tensor* find(Role role) const;
    bool hasType(Role role, Dtypes dtypes) const;

    /// The role of what seems to hold the codes, if anything does.
    std::optional<Role> codesRole() const;

    /// The name of a layout that a part gives away and that we do not decode, or nothing.
    std::string_view foreignLayout() const { return m_foreignLayout; }

    /// A part, which is null if it is missing. Anything but what is described is a fault.
    TensorPtr take(Role role, Dtypes dtypes, const Shape& shape);
    TensorPtr takeMatrix(Role role, Dtypes dtypes, size_t mostDimensions = 2);
    TensorPtr takeNumber(Role role, Dtypes dtypes);
    TensorPtr takeAsItIs(Role role);

    /// A part that bears on the values and that nobody took, or null.
    const Tensor* leftOver() const;

    void setFault(const QString& clause);
    const QString& fault() const { return m_fault; }

private:
    TensorPtr takeIf(bool fits, Role role, Dtypes dtypes, const std::function<QString()>& shapeText);

    std::string_view m_module;
    std::array<const TensorPtr*, roleCount> m_parts{};
    std::bitset<roleCount> m_taken;
    std::string_view m_foreignLayout;
    QString m_fault;
};

} // namespace ws::packed
