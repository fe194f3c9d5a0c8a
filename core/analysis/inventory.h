#pragma once

#include "core/naming/identity.h"

#include <array>
#include <map>

namespace ws {

struct Tally {
    uint64_t tensors = 0;
    uint64_t parameters = 0;
    uint64_t bytes = 0;

    void add(const Tensor& tensor);
    double bitsPerWeight() const;
};

/// Types in the order of the type table, wide to narrow; then the packed schemes, and unknown types last.
struct TypeOrder {
    bool operator()(Type a, Type b) const;
};

using TypeTallies = std::map<Type, Tally, TypeOrder>;

/// The layers of one tower against the roles in them.
struct LayerGrid {
    struct Cell {
        std::vector<size_t> tensors; ///< positions in Model::tensors
        TypeTallies types;

        /// The type that holds most of the cell's parameters.
        Type mainType() const;
    };

    QString title;
    std::vector<int> layers;
    std::vector<std::string> roles;
    std::map<std::pair<size_t, size_t>, Cell> cells; ///< by position in `roles`, then in `layers`
};

/// What the headers say about a model, added up.
struct Inventory {
    ModelFacts facts;
    std::vector<Identity> identities; ///< one for each of Model::tensors
    Tally total;
    TypeTallies types;
    std::array<TypeTallies, familyCount> families;
    std::vector<LayerGrid> grids;
};

Inventory takeInventory(const Model& model);

} // namespace ws
