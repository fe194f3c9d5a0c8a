#include "core/architectures/listing.h"

#include "core/architectures/listing_rows.h"
#include "core/base/text.h"

namespace ws::listing {

std::span<const Row> all() {
    return rows;
}

const Row* find(std::string_view name) {
    const auto* row = std::ranges::lower_bound(rows, name, {}, &Row::name);
    return row != rows.end() && row->name == name ? row : nullptr;
}

bool isUsedAsFloats(std::string_view module) {
    return hasWord(floatModules, module);
}

std::vector<std::string_view> allSplittings() {
    return split(splittings, ' ');
}

} // namespace ws::listing
