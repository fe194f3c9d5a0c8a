#include "core/analysis/inventory.h"

#include <set>

namespace ws {
namespace {

/// Tensors that share one grid: their component, tower and stack.
using GridKey = std::tuple<std::string, Tower, std::string>;

QString titleOf(const GridKey& key) {
    constexpr std::array towerTitles{"Layers",       "MTP layers",       "Vision layers",
                                     "Audio layers", "Projector layers", "Other layers"};
    static_assert(towerTitles.size() == static_cast<size_t>(Tower::Other) + 1);
    const auto& [component, tower, stack] = key;
    QStringList words{displayText(component),
                      stack.empty() ? msg(towerTitles[static_cast<size_t>(tower)]) : displayText(stack)};
    words.removeAll(QString());
    return words.join(" · ");
}

const std::string& roleOf(const Identity& identity) {
    return identity.role.empty() ? identity.tail : identity.role;
}

LayerGrid gridOf(const Model& model, const std::vector<Identity>& identities, const std::vector<size_t>& positions) {
    std::set<int> layers;
    std::set<std::string> roles;
    for (const size_t position : positions) {
        layers.insert(identities[position].layer);
        roles.insert(roleOf(identities[position]));
    }
    LayerGrid grid{.layers = {layers.begin(), layers.end()}, .roles = {roles.begin(), roles.end()}};
    for (const size_t position : positions) {
        const auto row = std::ranges::lower_bound(grid.roles, roleOf(identities[position])) - grid.roles.begin();
        const auto column = std::ranges::lower_bound(grid.layers, identities[position].layer) - grid.layers.begin();
        LayerGrid::Cell& cell = grid.cells[{row, column}];
        const Tensor& tensor = *model.tensors[position];
        cell.tensors.push_back(position);
        cell.types[tensor.storedType()].add(tensor);
    }
    return grid;
}

} // namespace

void Tally::add(const Tensor& tensor) {
    ++tensors;
    parameters = std::min(parameters + tensor.data.elements(), largestSize);
    bytes = std::min(bytes + tensor.storedSize(), largestSize);
}

double Tally::bitsPerWeight() const {
    return parameters == 0 ? 0 : 8 * static_cast<double>(bytes) / static_cast<double>(parameters);
}

bool TypeOrder::operator()(Type a, Type b) const {
    const auto rank = [](Type type) {
        return std::pair(type->kind == TypeKind::Unknown, type->kind == TypeKind::Packed);
    };
    if (a == b || rank(a) != rank(b))
        return rank(a) < rank(b);
    if (a->kind == TypeKind::Packed)
        return std::pair(-a->bitsPerWeight(), a->name) < std::pair(-b->bitsPerWeight(), b->name);
    return std::less()(a, b);
}

Type LayerGrid::Cell::mainType() const {
    return std::ranges::max_element(types, {}, [](const auto& entry) { return entry.second.parameters; })->first;
}

Inventory takeInventory(const Model& model) {
    Inventory inventory{.facts = factsOf(model)};
    inventory.identities = identifyAll(model, inventory.facts);
    std::map<GridKey, std::vector<size_t>> layered;
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        const Tensor& tensor = *model.tensors[position];
        const Identity& identity = inventory.identities[position];
        inventory.total.add(tensor);
        inventory.types[tensor.storedType()].add(tensor);
        inventory.families[static_cast<size_t>(identity.family)][tensor.storedType()].add(tensor);
        if (identity.layer >= 0)
            layered[{model.shards[tensor.shard].component, identity.tower, identity.stack}].push_back(position);
    }
    for (const auto& [key, positions] : layered) {
        inventory.grids.push_back(gridOf(model, inventory.identities, positions));
        inventory.grids.back().title = titleOf(key);
    }
    return inventory;
}

} // namespace ws
