#include "core/naming/branches.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace ws {
namespace {

constexpr auto branchPrefixes = std::to_array<std::string_view>({"cond.", "uncond."});

} // namespace

QString Branch::title() const {
    return displayText(prefix).chopped(1);
}

std::vector<Branch> branchesIn(const Model& model) {
    std::vector<Branch> branches;
    for (const std::string_view prefix : branchPrefixes) {
        const auto isInBranch = [prefix](const TensorPtr& tensor) { return tensor->name.starts_with(prefix); };
        if (const auto count = std::ranges::count_if(model.tensors, isInBranch); count > 0)
            branches.push_back({std::string(prefix), static_cast<size_t>(count)});
    }
    return branches;
}

std::vector<Branch> separableBranchesIn(const Model& model) {
    return model.format == Format::Gguf ? branchesIn(model) : std::vector<Branch>();
}

bool choosesBranch(const Model& model, std::string_view prefix) {
    return !prefix.empty() && std::ranges::any_of(separableBranchesIn(model), [prefix](const Branch& branch) {
        return prefix.starts_with(branch.prefix);
    });
}

} // namespace ws
