#pragma once

#include "core/model/model.h"

/// A diffusion GGUF can hold two networks of the same shape, whose names start with `cond.` and `uncond.`.
namespace ws {

struct Branch {
    std::string prefix; ///< with its dot
    size_t tensors = 0;

    /// "cond"
    QString title() const;
};

/// The branches that the model's names start with, in any format.
std::vector<Branch> branchesIn(const Model& model);

/// The branches that can be taken alone, which are those of a GGUF.
std::vector<Branch> separableBranchesIn(const Model& model);

/// Whether stripping `prefix` also leaves out the tensors that lack it, as they are another network's.
bool choosesBranch(const Model& model, std::string_view prefix);

} // namespace ws
