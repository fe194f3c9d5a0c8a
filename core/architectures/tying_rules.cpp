#include "core/architectures/tying_rules.h"

#include "core/architectures/tying_table.h"

namespace ws {

TyingRules tyingRulesOf(std::string_view modelType) {
    const auto* row =
        std::ranges::find_if(tyingTable, [&](const TyingRules& each) { return hasWord(each.modelTypes, modelType); });
    return row == tyingTable.end() ? TyingRules() : *row;
}

} // namespace ws
