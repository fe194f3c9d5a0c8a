#pragma once

#include "core/codec/type.h"

/// The types of kind Packed, which name a way of storing a weight and can be neither decoded nor written themselves.
namespace ws::packed {

/// `bits` is the width of a code, or 0 if it is not known. The same name gives the same type.
Type schemeNamed(std::string_view name, uint64_t bits = 0);

/// "INT4", from "INT" and 4.
Type schemeOfWidth(std::string_view family, uint64_t bits);

} // namespace ws::packed
