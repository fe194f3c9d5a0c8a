#pragma once

#include "core/model/stripes.h"
#include "core/naming/identity.h"

namespace ws {

/// A tensor, or a piece of one, that is a tensor of its own under the other naming: the keys of a fused QKV, the gate
/// half of all experts, one expert of a stack.
struct Part {
    std::string role;
    std::string suffix;
    Stripes where;
    Shape shape;               ///< as stored
    int expert = -1;           ///< -1 for all of them, or where there are none
    bool isWhole = true;       ///< covers its tensor
    bool isTransposed = false; ///< against GGUF
    bool isInDoubt = false;    ///< nothing says whether it is transposed

    static Part whole(const Identity& identity, const Shape& shape);

    bool isExpertStack() const { return expert < 0 && role.ends_with("_exps") && shape.size() >= 2; }

    /// One expert of a stack.
    Part slice(int index) const;

    /// Whether two parts of one tensor share elements.
    bool overlaps(const Part& other) const;
};

/// Every way in which the tensor can meet one of the other naming: whole, in pieces, or both.
std::vector<Part> partsOf(const Identity& identity, const Shape& shape, const ModelFacts& facts);

} // namespace ws
